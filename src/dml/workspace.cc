#include "dml/workspace.h"

#include <exception>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/parallel.h"
#include "write/sorter.h"

namespace tarn::dml {

Workspace::Workspace(const storage::Env& env, int64_t memory_bytes,
                     std::filesystem::path spill_folder, std::stop_token stop)
    : env_(env),
      reservation_(env.memory, memory_bytes),
      spill_folder_(std::move(spill_folder)),
      stop_(std::move(stop)) {}

// One failure ends it, since a store that is down would make each of thousands wait.
Workspace::~Workspace() {
  try {
    ParallelFor(files_.size(), kIoThreads, [this](size_t i) { env_.store.Delete(files_[i]); });
  } catch (const std::exception& error) {
    log::Warning(Format("files of a failed write remain as orphans: {}", error.what()));
  }
}

void Workspace::ThrowIfStopped() const { write::ThrowIfStopped(stop_); }

void Workspace::AddFile(std::string url) {
  const std::scoped_lock lock(mutex_);
  files_.push_back(std::move(url));
}

std::vector<std::string> Workspace::ReleaseFiles() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(files_, {});
}

}  // namespace tarn::dml
