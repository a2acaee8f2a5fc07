#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace tarn::source::mysql {

// Turns text of one of the server's character sets into UTF-8. Safe from any thread.
class Charset {
 public:
  virtual ~Charset() = default;
  // The result may lie in `bytes` or in `scratch`. `lossy` is set if a character has no equal in
  // Unicode, and became a question mark.
  virtual std::string_view ToUtf8(std::string_view bytes, std::string& scratch, bool& lossy) = 0;
};

Charset& Utf8();

struct Collation {
  std::string name;
  std::string charset;
};

// The server's character sets. It is asked what those outside Unicode mean, so a value is spelled
// as its own clients see it. Safe from any thread.
class Charsets {
 public:
  // Each character as UTF-8, or empty if it is none.
  using Ask = std::function<std::vector<std::string>(const std::string& charset,
                                                     const std::vector<std::string>& characters)>;

  Charsets(std::map<uint32_t, Collation> collations, Ask ask)
      : collations_(std::move(collations)), ask_(std::move(ask)) {}

  // Both throw Code::kConflict for an id that the server did not list.
  const Collation& Describe(uint32_t collation) const;
  Charset& Find(uint32_t collation);

 private:
  const std::map<uint32_t, Collation> collations_;
  const Ask ask_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<Charset>> by_name_;
};

}  // namespace tarn::source::mysql
