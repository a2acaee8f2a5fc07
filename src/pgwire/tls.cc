#include "pgwire/tls.h"

#include <openssl/ssl.h>

#include <array>

#include "auth/server_tls.h"

namespace tarn::pgwire {
namespace {

std::string EndPointHash(X509* certificate) {
  int algorithm = NID_undef;
  if (X509_get_signature_info(certificate, &algorithm, nullptr, nullptr, nullptr) != 1) return "";
  if (algorithm == NID_md5 || algorithm == NID_sha1) algorithm = NID_sha256;
  const EVP_MD* digest = EVP_get_digestbynid(algorithm);
  std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
  unsigned size = 0;
  if (digest == nullptr || X509_digest(certificate, digest, hash.data(), &size) != 1) return "";
  return {hash.begin(), hash.begin() + size};
}

}  // namespace

Tls::Tls(const std::filesystem::path& certificate, const std::filesystem::path& key)
    : context_(auth::LoadServerTls(certificate, key)) {
  SSL_CTX* made = context();
  SSL_CTX_set_options(made, SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(made, 0);
  SSL_CTX_set_session_cache_mode(made, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_mode(made, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  binding_ = EndPointHash(SSL_CTX_get0_certificate(made));
}

}  // namespace tarn::pgwire
