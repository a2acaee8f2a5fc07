#include <gmock/gmock.h>

#include "storage/remembering_store.h"
#include "support/errors.h"
#include "support/memory_store.h"

namespace tarn::storage {
namespace {

using test::ThrowsError;

class Remembering : public testing::Test {
 protected:
  std::string Read(const std::string& url, int64_t offset, size_t size) {
    std::string bytes(size, '\0');
    store_.ReadAt(url, offset, bytes);
    return bytes;
  }

  const std::string url_ = "s3://b/t/m.avro";
  test::MemoryStore remote_;
  RememberingStore store_{remote_, 3 * RememberingStore::kMaxFileBytes};
};

TEST_F(Remembering, ReadsBackWhatItWroteWithNoRequest) {
  store_.Put(url_, "old");
  store_.Put(url_, "0123456789");
  const auto upload = store_.StartUpload("s3://b/t/d.parquet");
  upload->Write("ab");
  upload->Write("cd");
  upload->Finish();
  EXPECT_EQ(store_.Get(url_), "0123456789");
  EXPECT_EQ(Read(url_, 7, 3), "789");
  EXPECT_EQ(Read("s3://b/t/d.parquet", 1, 3), "bcd");
  EXPECT_EQ(remote_.gets, 0);
  EXPECT_EQ(remote_.Get("s3://b/t/d.parquet"), "abcd");
}

TEST_F(Remembering, KeepsNothingThatIsNotInTheStore) {
  store_.Put(url_, "deleted");
  store_.Delete(url_);
  store_.StartUpload(url_)->Write("abandoned");
  remote_.before_put = [](const std::string&) { throw Error(Code::kUnavailable, "down"); };
  EXPECT_THAT([&] { store_.Put(url_, "failed"); }, ThrowsError(Code::kUnavailable));
  EXPECT_THAT([&] { store_.StartUpload(url_)->Finish(); }, ThrowsError(Code::kUnavailable));
  EXPECT_THAT([&] { store_.Get(url_); }, ThrowsError(Code::kNotFound));
}

TEST_F(Remembering, AsksTheStoreForLocalMutableLargeAndOldFiles) {
  const std::string full(RememberingStore::kMaxFileBytes, 'x');
  store_.Put(url_, "old");
  for (int i = 0; i < 4; ++i) store_.Put(Format("s3://b/{}.avro", i), full);
  store_.Put("/t/m.avro", "local");
  store_.Put("s3://b/t/version-hint.text", "1");
  const auto upload = store_.StartUpload("s3://b/t/large.parquet");
  for (const std::string& part : {std::string("a"), full, std::string("z")}) upload->Write(part);
  upload->Finish();

  EXPECT_EQ(store_.Get(url_), "old");
  EXPECT_EQ(store_.Get("/t/m.avro"), "local");
  EXPECT_EQ(store_.Get("s3://b/t/version-hint.text"), "1");
  EXPECT_EQ(Read("s3://b/t/large.parquet", 0, 2), "ax");
  EXPECT_EQ(remote_.gets, 4);
}

}  // namespace
}  // namespace tarn::storage
