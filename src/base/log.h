#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

// Standard error, shared by messages and live progress. Safe from any thread.
namespace tarn::log {

void Notice(std::string_view message);
void Warning(std::string_view message);
void Failure(std::string_view message);
int64_t CountTroubles();  // The warnings and failures that were printed.

// From now on, each message is one line of JSON, with its time and level.
void UseJson();

// While it lives, this thread's notices and warnings go to `take` instead, as Printable() has them.
class Capture {
 public:
  using Take = std::function<void(std::string_view message, bool warning)>;

  explicit Capture(Take take);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture();

 private:
  Take take_;
  const Take* outer_;
};

// Replaces the lines that stay below the messages on a terminal. Does nothing elsewhere.
void SetLiveLines(const std::vector<std::string>& lines);
bool IsTerminal();

// `text` as these functions show it. Passwords are hidden, and control characters become spaces,
// since names from other systems must not steer the terminal.
std::string Printable(std::string_view text);
std::string PrintableLine(std::string_view text);  // Line breaks and tabs become spaces too.

}  // namespace tarn::log
