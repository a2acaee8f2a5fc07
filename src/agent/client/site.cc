#include "agent/client/site.h"

#include <sys/file.h>

#include <cerrno>

namespace tarn::agent {
namespace {

namespace fs = std::filesystem;

constexpr Duration kTolerance = std::chrono::milliseconds(50);
// The kernel needs a moment to tear down an agent that was just killed.
constexpr int kLockAttempts = 50;
constexpr Duration kLockPause = std::chrono::milliseconds(20);

}  // namespace

void ServerClock::Adjust(Instant time, Duration round_trip) {
  const Duration measured = time + round_trip / 2 - SystemClock().Now();
  if (std::chrono::abs(measured - offset_.load()) > round_trip + kTolerance) offset_ = measured;
}

Folder::Folder(const fs::path& path)
    : path_(fs::absolute(path)), lock_(path_ / "instance", File::Mode::kUpdate, 0600) {
  for (int attempt = 1; flock(lock_.descriptor(), LOCK_EX | LOCK_NB) != 0; ++attempt) {
    if (errno != EWOULDBLOCK) ThrowFileError("lock", lock_.path(), errno);
    if (attempt == kLockAttempts) {
      throw Error(Code::kConflict, "another agent works in {}; give this one another --lake folder",
                  path_.native());
    }
    SystemClock().Sleep(kLockPause, {});
  }
  instance_ = lock_.ReadAll();
  if (instance_.empty()) {
    instance_ = Random().Uuid();
    lock_.WriteAt(0, instance_);
    lock_.Sync();
  }
  std::error_code ignored;
  fs::remove_all(scratch(), ignored);
}

void Folder::DropSpool(const std::string& log_name) const {
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(path_ / "spool", missing)) {
    if (entry.path().filename() == log_name) fs::remove_all(entry.path());
  }
}

void Folder::KeepOnly(const std::set<std::string>& log_names) const {
  std::error_code ignored;  // The next start tries again.
  for (const fs::path& parent : {path_ / "spool", path_ / "cache" / "index"}) {
    for (const auto& entry : fs::directory_iterator(parent, ignored)) {
      if (!log_names.contains(entry.path().filename())) fs::remove_all(entry.path(), ignored);
    }
  }
}

}  // namespace tarn::agent
