#include "engine/bridge/memory_limit.h"

#include <algorithm>
#include <duckdb/main/database.hpp>
#include <duckdb/storage/buffer_manager.hpp>

namespace tarn::engine {
namespace {

// What RESET memory_limit leaves.
uint64_t DefaultBytes() {
  static const uint64_t bytes = [] {
    duckdb::DBConfig config;
    config.file_system = duckdb::FileSystem::CreateLocal();
    config.SetDefaultMaxMemory();
    return config.options.maximum_memory;
  }();
  return bytes;
}

}  // namespace

MemoryLimit::MemoryLimit(duckdb::DatabaseInstance& database, const MemoryBudget& budget)
    : database_(database),
      budget_(budget),
      applied_bytes_(database.config.options.maximum_memory) {}

void MemoryLimit::Adjust(int more_writers) {
  const std::scoped_lock lock(mutex_);
  writers_ += more_writers;
  duckdb::idx_t& setting = database_.config.options.maximum_memory;
  if (setting != applied_bytes_ && setting != DefaultBytes()) return;

  const int64_t quarter = budget_.limit_bytes() / 4;
  const int64_t left = budget_.unreserved_bytes() - (writers_ * quarter);
  // Queries must still run, however much jobs and writers have taken.
  const auto wanted = static_cast<uint64_t>(std::max(left, quarter / 2));
  if (wanted == setting) return;
  try {
    duckdb::BufferManager::GetBufferManager(database_).SetMemoryLimit(wanted);
    applied_bytes_ = wanted;
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // It holds more than that, and cannot spill it. The next statement tries again.
  }
  setting = applied_bytes_;
}

}  // namespace tarn::engine
