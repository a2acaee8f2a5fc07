#pragma once

#include <string>
#include <string_view>

namespace tarn::dialect {

// `sql` with a "*" for each byte of a password in a URL or a connection string, and of what is
// quoted after a word such as SECRET or PASSWORD, of a named collection's values, and of what may
// be keys among the arguments of iceberg() and its kin. Offsets and lines stay as they were.
std::string MaskSecrets(std::string_view sql);

// `message` with the same masks, wherever it quotes `sql`.
std::string MaskQuotedSecrets(std::string message, std::string_view sql);

}  // namespace tarn::dialect
