#pragma once

#include <cstdint>
#include <mutex>

#include "base/memory.h"

namespace duckdb {
class DatabaseInstance;
}

namespace tarn::engine {

// Keeps DuckDB's memory limit at what the budget has left, unless the user has set the limit.
// Safe from any thread.
class MemoryLimit {
 public:
  MemoryLimit(duckdb::DatabaseInstance& database, const MemoryBudget& budget);

  void Follow() { Adjust(0); }
  // Between these, a quarter of the budget is left to a writer.
  void BeginWrite() { Adjust(1); }
  void EndWrite() { Adjust(-1); }

 private:
  void Adjust(int more_writers);

  duckdb::DatabaseInstance& database_;
  const MemoryBudget& budget_;
  std::mutex mutex_;
  int writers_ = 0;
  uint64_t applied_bytes_;
};

}  // namespace tarn::engine
