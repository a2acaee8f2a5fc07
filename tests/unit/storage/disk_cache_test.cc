#include "storage/disk_cache.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "base/parallel.h"
#include "base/random.h"
#include "support/temp_folder.h"

namespace tarn::storage {
namespace {

constexpr int64_t kBlock = DiskCache::kBlockBytes;

int64_t BytesIn(const std::filesystem::path& folder) {
  int64_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) bytes += static_cast<int64_t>(entry.file_size());
  }
  return bytes;
}

TEST(DiskCache, GivesAnyRangeUnderEvictionBySeveralUsers) {
  const test::TempFolder folder;
  std::string object((9 * kBlock) + 77, '\0');
  for (size_t i = 0; i < object.size(); i += 97) object[i] = static_cast<char>(i / 97);
  ParallelFor(3, 3, [&](size_t seed) {
    DiskCache cache(folder.path(), 6 * kBlock);
    Random random(seed);
    for (int i = 0; i < 100; ++i) {
      const size_t offset = random.Next() % object.size();
      std::string bytes(random.Next() % std::min<size_t>(object.size() - offset + 1, 4 * kBlock),
                        '\0');
      cache.Read(
          "key", std::ssize(object), static_cast<int64_t>(offset), bytes,
          [&](int64_t from, std::span<char> into) { object.copy(into.data(), into.size(), from); });
      ASSERT_TRUE(bytes == object.substr(offset, bytes.size())) << "seed " << seed;
    }
    EXPECT_GT(cache.served_bytes(), 0);
  });
  EXPECT_LE(BytesIn(folder.path()), 9 * kBlock);  // Each user may have had one block under way.
}

TEST(DiskCache, FetchesNeighbouringBlocksTogetherAndOnce) {
  const test::TempFolder folder;
  std::vector<std::pair<int64_t, int64_t>> fetched;
  const auto read = [&](int64_t offset, int64_t length) {
    std::string bytes(length, '\0');
    DiskCache(folder.path(), 100 * kBlock)
        .Read("key", 5 * kBlock, offset, bytes, [&](int64_t from, std::span<char> into) {
          fetched.emplace_back(from / kBlock, std::ssize(into) / kBlock);
        });
  };
  read(2 * kBlock, 1);
  read(1, 4 * kBlock);
  read(0, 5 * kBlock);
  EXPECT_EQ(fetched, (decltype(fetched){{2, 1}, {0, 2}, {3, 2}}));
}

TEST(DiskCache, AnEntryInSpareRoomPushesNoneOut) {
  const test::TempFolder folder;
  DiskCache cache(folder.path(), 3 * kBlock);
  const std::string bytes(kBlock, 'x');
  cache.Put("first", bytes);
  cache.Put("second", bytes, DiskCache::Room::kSpare);
  cache.Put("third", bytes, DiskCache::Room::kSpare);
  EXPECT_TRUE(cache.Get("first") && cache.Get("second"));
  EXPECT_FALSE(cache.Get("third"));
}

TEST(DiskCache, HoldsNothingWithNoRoom) {
  const test::TempFolder folder;
  DiskCache cache(folder.path(), 0);
  cache.Put("key", "value");
  EXPECT_FALSE(cache.Get("key"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace tarn::storage
