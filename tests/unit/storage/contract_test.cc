// Runs on the local store; on S3 too if TARN_TEST_S3_ENDPOINT and TARN_TEST_S3_BUCKET are set, and
// on Azure if TARN_TEST_AZURE_CONTAINER is.

#include <gmock/gmock.h>

#include <atomic>
#include <cstring>
#include <map>
#include <vector>

#include "base/parallel.h"
#include "storage/location.h"
#include "storage/remote/upload.h"
#include "storage/routing_store.h"
#include "support/errors.h"
#include "support/process.h"
#include "support/temp_folder.h"

namespace tarn::storage {
namespace {

using test::ThrowsError;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

std::vector<std::string> RemoteKinds() {
  if (GetEnv("TARN_TEST_S3_ENDPOINT")) return {"s3"};
  return {};
}

std::vector<std::string> AzureKinds() {
  if (GetEnv("TARN_TEST_AZURE_CONTAINER")) return {"azure"};
  return {};
}

std::string Noise(size_t size) {
  std::string bytes(size + sizeof(uint64_t), '\0');
  for (uint64_t at = 0, word = size; at < size; at += sizeof(word)) {
    word = (word * 6364136223846793005U) + 1442695040888963407U;
    std::memcpy(&bytes[at], &word, sizeof(word));
  }
  bytes.resize(size);
  return bytes;
}

class Contract : public testing::TestWithParam<std::string> {
 protected:
  std::string At(const std::string& name) const { return root_ + '/' + name; }

  std::map<std::string, int64_t> Sizes(const std::string& folder) {
    std::map<std::string, int64_t> sizes;
    store_.List(folder, [&](const ObjectInfo& info) {
      EXPECT_TRUE(sizes.emplace(info.url, info.size).second) << info.url;
      return true;
    });
    return sizes;
  }

  std::string Read(const std::string& url, int64_t offset, size_t size) {
    std::string bytes(size, '\0');
    store_.ReadAt(url, offset, bytes);
    return bytes;
  }

  test::ScopedVariable endpoint_{"AWS_ENDPOINT_URL_S3", GetEnv("TARN_TEST_S3_ENDPOINT")};
  test::TempFolder folder_;
  Random random_;
  RoutingStore store_{SystemClock(), random_};
  std::string root_ =
      GetParam() == "local"
          ? folder_.Url("root")
          : GetEnv(GetParam() == "s3" ? "TARN_TEST_S3_BUCKET" : "TARN_TEST_AZURE_CONTAINER")
                    .value_or("") +
                '/' + random_.Uuid();
};

TEST_P(Contract, ReadsWhatWasLastWritten) {
  store_.Put(At("a/b"), "old");
  const ObjectInfo old = store_.Stat(At("a/b"));
  store_.Put(At("a/b"), "0123456789");
  EXPECT_EQ(store_.Get(At("a/b")), "0123456789");
  EXPECT_EQ(Read(At("a/b"), 7, 3), "789");
  EXPECT_EQ(Read(At("a/b"), 10, 0), "");
  const ObjectInfo info = store_.Stat(At("a/b"));
  EXPECT_EQ(info.url, At("a/b"));
  EXPECT_EQ(info.size, 10);
  EXPECT_NE(info.etag, old.etag);
  EXPECT_LT(std::chrono::abs(info.modified - SystemClock().Now()), std::chrono::hours(1));
}

TEST_P(Contract, KeepsAnEmptyObject) {
  store_.StartUpload(At("empty"))->Finish();
  EXPECT_EQ(store_.Get(At("empty")), "");
  EXPECT_THAT(Sizes(root_), ElementsAre(Pair(At("empty"), 0)));
}

TEST_P(Contract, ContentThatLooksLikeAnErrorIsContent) {
  const std::string xml = "<?xml version=\"1.0\"?><Error><Code>NoSuchKey</Code></Error>";
  store_.Put(At("xml"), xml);
  EXPECT_EQ(store_.Get(At("xml")), xml);
}

TEST_P(Contract, AMissingObjectIsNotFound) {
  EXPECT_THAT([&] { store_.Stat(At("none")); }, ThrowsError(Code::kNotFound, "/none"));
  EXPECT_THAT([&] { store_.Get(At("none")); }, ThrowsError(Code::kNotFound, "/none"));
  EXPECT_THAT([&] { Read(At("none"), 0, 1); }, ThrowsError(Code::kNotFound, "/none"));
  EXPECT_THAT(Sizes(At("none")), IsEmpty());
}

TEST_P(Contract, ReadingPastTheEndIsCorruption) {
  store_.Put(At("short"), "abc");
  for (const int64_t offset : {-1, 2, 3, 100}) {
    EXPECT_THAT([&] { Read(At("short"), offset, 2); }, ThrowsError(Code::kCorrupt)) << offset;
  }
}

TEST_P(Contract, DeletesOnceOrTwice) {
  store_.Put(At("a"), "x");
  store_.Delete(At("a"));
  store_.Delete(At("a"));
  EXPECT_THAT(Sizes(root_), IsEmpty());
}

TEST_P(Contract, KeysAreOpaque) {
  std::map<std::string, int64_t> expected;
  for (const std::string name : {"a b", "a+b", "a%20b", "a%2Fb", "k=v/é☃", "q?x=1#f", "&amp;<'\">",
                                 "a:b@c,d;$", "tab\there", "..x", "~*()!"}) {
    store_.Put(At(name), name);
    EXPECT_EQ(store_.Get(At(name)), name);
    expected[At(name)] = std::ssize(name);
  }
  EXPECT_EQ(Sizes(root_), expected);
}

TEST_P(Contract, ListsAFolderAndNotItsNamesakes) {
  for (const char* name : {"t/a", "t/deep/er/b", "t2/c", "t.txt"}) store_.Put(At(name), "xy");
  EXPECT_THAT(Sizes(At("t")), ElementsAre(Pair(At("t/a"), 2), Pair(At("t/deep/er/b"), 2)));
  EXPECT_EQ(Sizes(At("t/")), Sizes(At("t")));
}

TEST_P(Contract, ListsPastOnePageAndStopsWhenAsked) {
  constexpr size_t kCount = 1010;
  ParallelFor(kCount, kIoThreads, [&](size_t i) { store_.Put(At(std::to_string(i)), "x"); });
  EXPECT_EQ(Sizes(root_).size(), kCount);
  int visits = 0;
  store_.List(root_, [&](const ObjectInfo&) { return ++visits < 3; });
  EXPECT_EQ(visits, 3);
}

TEST_P(Contract, AnUploadAppearsWholeOrNotAtAll) {
  for (const size_t size :
       {size_t{100}, remote::kPartBytes + 1, (4 * remote::kPartBytes) + 12345}) {
    const std::string bytes = Noise(size);
    const std::string url = At(std::to_string(size));
    store_.StartUpload(url)->Write(bytes);
    const auto upload = store_.StartUpload(url);
    for (size_t at = 0; at < size; at += 999'983)
      upload->Write(std::string_view(bytes).substr(at, 999'983));
    EXPECT_THAT(Sizes(root_), IsEmpty());
    upload->Finish();
    EXPECT_TRUE(store_.Get(url) == bytes);
    EXPECT_TRUE(Read(url, 7, size - 9) == bytes.substr(7, size - 9));
    store_.Delete(url);
  }
}

TEST_P(Contract, PutsAnObjectOfSeveralWholeParts) {
  const std::string bytes = Noise(2 * remote::kPartBytes);
  store_.Put(At("large"), bytes);
  EXPECT_TRUE(Read(At("large"), 0, bytes.size()) == bytes);
}

TEST_P(Contract, AConditionalWriteIsNeverWronglyLost) {
  for (int i = 0; i < 60; ++i) {
    const std::string url = At(std::to_string(i));
    try {
      EXPECT_TRUE(store_.PutIfAbsent(url, "mine"));
      EXPECT_EQ(store_.Get(url), "mine");
    } catch (const Error& error) {
      EXPECT_TRUE(error.code() == Code::kUnavailable && GetEnv("TARN_TEST_S3_FAULTS"))
          << error.what();
    }
  }
}

TEST_P(Contract, AProbeLeavesNothing) {
  ProbeWritable(store_, At("new/folder"));
  EXPECT_THAT(Sizes(root_), IsEmpty());
  EXPECT_TRUE(std::filesystem::is_empty(folder_.path()));
}

// These hold only while no request fails.
using CalmContract = Contract;

TEST_P(CalmContract, OneOfManyConditionalWritersWins) {
  std::atomic<int> winners = 0;
  std::atomic<size_t> winner = 0;
  ParallelFor(8, 8, [&](size_t writer) {
    if (!store_.PutIfAbsent(At("prize"), std::to_string(writer))) return;
    ++winners;
    winner = writer;
  });
  EXPECT_EQ(winners, 1);
  EXPECT_EQ(store_.Get(At("prize")), std::to_string(winner));
  EXPECT_FALSE(store_.PutIfAbsent(At("prize"), std::to_string(winner)));
}

TEST_P(CalmContract, ASmallObjectCostsOneRequestEachWay) {
  const auto upload = store_.StartUpload(At("a"));
  upload->Write("abc");
  upload->Write("de");
  upload->Finish();
  Read(At("a"), 1, 2);
  Sizes(root_);
  store_.Delete(At("a"));
  const RequestCounters& counted =
      GetParam() == "local" ? store_.local_counters() : store_.counters();
  EXPECT_THAT((std::vector<int64_t>{counted.puts, counted.gets, counted.lists, counted.deletes,
                                    counted.bytes_written, counted.bytes_read}),
              ElementsAre(1, 1, 1, 1, 5, 2));
}

TEST_P(Contract, ListsByPrefixAndFolder) {
  for (const char* name : {"a", "b c+%/1", "b c+%/d/2", "b.", "b한"}) store_.Put(At(name), "x");
  const Page page = store_.ListPage({.prefix = At("b"), .by_folder = true});
  EXPECT_THAT(page.objects, ElementsAre(testing::Field(&ObjectInfo::url, At("b.")),
                                        testing::Field(&ObjectInfo::url, At("b한"))));
  EXPECT_THAT(page.folders, ElementsAre(At("b c+%/")));
  EXPECT_EQ(page.next, "");
}

TEST_P(Contract, ReadsOnlyTheVersionThatWasListed) {
  store_.Put(At("a"), "first");
  const ObjectInfo listed = store_.ListPage({.prefix = At("a")}).objects.at(0);
  std::string bytes(2, '\0');
  store_.ReadVersion(listed, 3, bytes);
  EXPECT_EQ(bytes, "st");
  for (const char* later : {"other", "x"}) {
    store_.Put(At("a"), later);
    EXPECT_THAT([&] { store_.ReadVersion(listed, 3, bytes); },
                ThrowsError(Code::kConflict, "replaced"));
  }
}

TEST_P(Contract, ANewUploadReplacesNothing) {
  for (const size_t size : {size_t{1}, remote::kPartBytes + 1}) {
    const std::string url = At(std::to_string(size));
    const auto upload = [&](char byte) {
      const auto started = store_.StartNewUpload(url);
      started->Write(std::string(size, byte));
      started->Finish();
    };
    upload('a');
    EXPECT_THAT([&] { upload('b'); }, ThrowsError(Code::kExists));
    EXPECT_EQ(Read(url, 0, 1), "a");
  }
}

INSTANTIATE_TEST_SUITE_P(Azure, Contract, testing::ValuesIn(AzureKinds()));
INSTANTIATE_TEST_SUITE_P(Azure, CalmContract, testing::ValuesIn(AzureKinds()));
INSTANTIATE_TEST_SUITE_P(Local, Contract, testing::Values("local"));
INSTANTIATE_TEST_SUITE_P(Local, CalmContract, testing::Values("local"));
INSTANTIATE_TEST_SUITE_P(S3, Contract, testing::ValuesIn(RemoteKinds()));
INSTANTIATE_TEST_SUITE_P(S3, CalmContract, testing::ValuesIn(RemoteKinds()));

}  // namespace
}  // namespace tarn::storage
