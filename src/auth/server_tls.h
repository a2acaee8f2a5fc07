#pragma once

#include <filesystem>
#include <memory>

struct ssl_ctx_st;

namespace tarn::auth {

using ServerTls = std::shared_ptr<ssl_ctx_st>;

// For TLS 1.2 and later. Both are PEM files. Throws Code::kInvalid, naming the one at fault.
ServerTls LoadServerTls(const std::filesystem::path& certificate, const std::filesystem::path& key);

}  // namespace tarn::auth
