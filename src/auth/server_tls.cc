#include "auth/server_tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/error.h"

namespace tarn::auth {
namespace {

[[noreturn]] void Unusable(const char* what, const std::filesystem::path& path) {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  throw Error(Code::kInvalid, "cannot use the TLS {} {}: {}; give a PEM file with no passphrase",
              what, path.string(), reason != nullptr ? reason : "it cannot be read");
}

}  // namespace

ServerTls LoadServerTls(const std::filesystem::path& certificate,
                        const std::filesystem::path& key) {
  const ServerTls tls(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  TARN_CHECK(tls != nullptr);
  SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(tls.get(), SSL_OP_NO_RENEGOTIATION);
  // OpenSSL would ask for a passphrase on the terminal.
  SSL_CTX_set_default_passwd_cb(tls.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(tls.get(), certificate.c_str()) != 1) {
    Unusable("certificate", certificate);
  }
  if (SSL_CTX_use_PrivateKey_file(tls.get(), key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls.get()) != 1) {
    Unusable("key", key);
  }
  return tls;
}

}  // namespace tarn::auth
