#include "cli/heap.h"

#include <malloc.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "base/machine.h"

namespace tarn::cli {
namespace {

constexpr Duration kTrimInterval = std::chrono::seconds(3);

}  // namespace

void TuneAllocator() {
  // Each arena keeps its own free memory, and glibc would make eight for each core. But a thread
  // keeps its arena for life, and with one for each core two busy threads often share its lock.
  mallopt(M_ARENA_MAX, static_cast<int>(4 * UsableCores()));
  // Column buffers come from the heap and are reused. Larger blocks are unmapped when freed.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
  mallopt(M_TOP_PAD, 4 << 20);
  // Code that is given no pool would otherwise start a second allocator, with its own hoard.
  setenv("ARROW_DEFAULT_MEMORY_POOL", "system", 0);
}

int64_t AnonymousResidentBytes() {
  int64_t size = 0;
  int64_t resident = 0;
  int64_t shared = 0;
  std::ifstream("/proc/self/statm") >> size >> resident >> shared;
  return (resident - shared) * sysconf(_SC_PAGESIZE);
}

MemoryTrimmer::MemoryTrimmer(Clock& clock, int64_t budget_bytes)
    : clock_(clock), budget_bytes_(budget_bytes), last_trim_(clock.Monotonic()) {}

void MemoryTrimmer::Tick() {
  const Duration now = clock_.Monotonic();
  if (now - last_trim_ < kTrimInterval && AnonymousResidentBytes() < budget_bytes_ / 4 * 3) return;
  malloc_trim(0);
  last_trim_ = now;
}

}  // namespace tarn::cli
