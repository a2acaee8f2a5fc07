#pragma once

#include <string>
#include <string_view>

namespace tarn {

// Two digits for each byte, in lower case.
std::string EncodeHex(std::string_view bytes);
void AppendHex(std::string_view bytes, std::string& out);

std::string UuidText(std::string_view bytes);  // The same, with the usual dashes.

}  // namespace tarn
