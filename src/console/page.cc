#include "console/page.h"

#include <charconv>
#include <map>
#include <string>
#include <string_view>
#include <vector>

asm(".pushsection .rodata\n"
    "tarn_page:\n"
    ".incbin \"" TARN_PAGE
    "\"\n"
    ".byte 0\n"
    ".popsection");

// For each file, lines with its name and its length, and then its bytes. web/vite.config.ts packs
// them.
extern "C" [[gnu::visibility("hidden")]] const char tarn_page[];

namespace tarn::console {
namespace {

using Files = std::map<std::vector<std::string>, std::string_view>;

// Trusted Types with no policy: no script can turn a string into markup.
constexpr const char* kPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

Files Unpack() {
  const char* at = tarn_page;
  const auto line = [&] {
    const char* start = at;
    while (*at != '\n') ++at;
    return std::string_view(start, at++);
  };
  Files files;
  while (*at != '\0') {
    const std::string name(line());
    const std::string_view digits = line();
    size_t size = 0;
    std::from_chars(digits.begin(), digits.end(), size);
    files[name == "index.html" ? std::vector<std::string>() : std::vector{name}] = {at, size};
    at += size;
  }
  return files;
}

const char* TypeOf(const std::vector<std::string>& path) {
  if (path.empty()) return "text/html; charset=utf-8";
  if (path[0].ends_with(".js")) return "text/javascript; charset=utf-8";
  if (path[0].ends_with(".css")) return "text/css; charset=utf-8";
  if (path[0].ends_with(".svg")) return "image/svg+xml";
  return "text/plain; charset=utf-8";
}

}  // namespace

std::optional<rest::Response> ServePage(const rest::Request& request) {
  static const Files kFiles = Unpack();
  const auto file = kFiles.find(request.path);
  if (file == kFiles.end()) return std::nullopt;
  if (request.method != "GET" && request.method != "HEAD") {
    throw rest::Refusal(405, "BadRequestException", "this path takes only GET");
  }
  return rest::Response{.body = std::string(file->second),
                        .content_type = TypeOf(request.path),
                        .headers = {{"Content-Security-Policy", kPolicy},
                                    {"Cross-Origin-Opener-Policy", "same-origin"},
                                    {"Cross-Origin-Resource-Policy", "same-origin"},
                                    {"Referrer-Policy", "same-origin"},
                                    {"X-Frame-Options", "DENY"}}};
}

}  // namespace tarn::console
