#include "base/log.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <mutex>
#include <utility>

#include "base/clock.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/redact.h"
#include "base/text.h"

namespace tarn::log {
namespace {

struct Screen {
  std::atomic<bool> json = false;
  std::atomic<int64_t> troubles = 0;
  std::mutex mutex;
  std::string live_text;
  size_t live_rows = 0;
};

Screen& TheScreen() {
  static Screen screen;
  return screen;
}

std::string EraseRows(size_t rows) { return rows == 0 ? "" : Format("\r\x1b[{}A\x1b[J", rows); }

void Print(std::string_view text) {
  // There is nowhere left to report a failure.
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

const Capture::Take*& Captor() {
  thread_local const Capture::Take* take = nullptr;
  return take;
}

std::string AsJson(std::string_view level, std::string_view message) {
  std::string line =
      Format(R"({{"time":"{:%FT%T}Z","level":"{}","message":)", SystemClock().Now(), level);
  AppendJsonString(Printable(message), line);
  return line + "}\n";
}

void PrintMessage(std::string_view level, std::string_view message) {
  if (Captor() != nullptr && level != "error") {
    return (*Captor())(Printable(message), level == "warning");
  }
  Screen& screen = TheScreen();
  if (level != "info") ++screen.troubles;
  const std::scoped_lock lock(screen.mutex);
  if (screen.json) return Print(AsJson(level, message));
  const std::string label = level == "info" ? "" : Format("{}: ", level);
  Print(Format("{}{}{}\n{}", EraseRows(screen.live_rows), label, Printable(message),
               screen.live_text));
}

}  // namespace

void Notice(std::string_view message) { PrintMessage("info", message); }
void Warning(std::string_view message) { PrintMessage("warning", message); }
void Failure(std::string_view message) { PrintMessage("error", message); }
int64_t CountTroubles() { return TheScreen().troubles; }

void UseJson() { TheScreen().json = true; }

Capture::Capture(Take take) : take_(std::move(take)), outer_(std::exchange(Captor(), &take_)) {}

Capture::~Capture() { Captor() = outer_; }

void SetLiveLines(const std::vector<std::string>& lines) {
  if (!IsTerminal()) return;
  // Rows that scroll away or wrap could not be erased, so keep to the window and turn wrapping off.
  winsize window{};
  const bool sized = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_row > 1;
  const size_t rows = std::min<size_t>(lines.size(), sized ? window.ws_row - 1 : 23);
  std::string text;
  for (size_t row = 0; row < rows; ++row) {
    text += Format("\x1b[?7l{}\x1b[?7h\n", PrintableLine(lines[row]));
  }
  Screen& screen = TheScreen();
  const std::scoped_lock lock(screen.mutex);
  if (text == screen.live_text) return;
  Print(EraseRows(screen.live_rows) + text);
  screen.live_text = std::move(text);
  screen.live_rows = rows;
}

bool IsTerminal() {
  static const bool kTerminal = isatty(STDERR_FILENO) == 1 && GetEnv("TERM") != "dumb";
  return kTerminal && !TheScreen().json;
}

std::string Printable(std::string_view text) {
  std::string result = HidePasswords(text);
  const auto steers = [](unsigned char c) {
    return (c < ' ' && c != '\n' && c != '\t') || c == 0x7f;
  };
  std::ranges::replace_if(result, steers, ' ');
  return result;
}

std::string PrintableLine(std::string_view text) {
  std::string result = Printable(text);
  std::ranges::replace_if(result, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  return result;
}

}  // namespace tarn::log
