#include "storage/credentials.h"

#include <gmock/gmock.h>

#include "storage/routing_store.h"
#include "storage/s3/settings.h"
#include "support/errors.h"

namespace tarn::storage {
namespace {

using test::ThrowsError;

// Nothing here makes a request.
class Reaching : public testing::Test {
 protected:
  Random random_;
  MemoryBudget memory_{int64_t{1} << 20};
  RoutingStore store_{SystemClock(), random_};
  Env env_{store_, SystemClock(), random_, memory_, 1};
  S3Access keys_{.access_key_id = "id", .secret_access_key = "secret"};
};

TEST_F(Reaching, APlaceNamesNoHost) {
  EXPECT_EQ(Reach(env_, "http://127.0.0.1:1/b/t/", keys_).url, "s3://b/t");
  EXPECT_EQ(Reach(env_, "https://b.s3.store.invalid/t", keys_).url, "s3://b/t");
  EXPECT_EQ(Reach(env_, "s3a://b/t", keys_).url, "s3a://b/t");
  EXPECT_EQ(Reach(env_, "/data/../t/", keys_).url, "file:///t");
  EXPECT_EQ(Reach(env_, "/t", keys_).store, nullptr);
}

TEST_F(Reaching, AStoreIsSharedOnlyForTheSameHostAndKeys) {
  const auto store = Reach(env_, "http://127.0.0.1:1/b/t", keys_).store;
  EXPECT_EQ(Reach(env_, "http://127.0.0.1:1/b/u", keys_).store, store);
  EXPECT_NE(Reach(env_, "http://127.0.0.1:2/b/t", keys_).store, store);
  EXPECT_NE(Reach(env_, "http://127.0.0.1:1/b/t", {}).store, store);
  keys_.home = "http://127.0.0.1:1";
  EXPECT_EQ(Reach(env_, "s3://b/t", keys_).store, store);
}

TEST_F(Reaching, KeysKeepToTheirHome) {
  for (const char* home : {"s3://b/", "http://127.0.0.1:1/b", "https://127.0.0.1:2"}) {
    keys_.home = home;
    EXPECT_THAT([&] { Reach(env_, "http://127.0.0.1:2/b/t", keys_); },
                ThrowsError(Code::kDenied, "another host"));
  }
}

TEST_F(Reaching, AStoreReachesNoLocalFile) {
  const auto store = Reach(env_, "http://127.0.0.1:1/b/t", keys_).store;
  EXPECT_THAT([&] { store->Get("file:///absent"); }, ThrowsError(Code::kDenied, "must keep to"));
}

TEST_F(Reaching, HalfAPairOfKeysIsRefused) {
  EXPECT_THAT([&] { Reach(env_, "s3://b/t", {.access_key_id = "id"}); },
              ThrowsError(Code::kInvalid, "both"));
}

TEST(AwsEndpoints, AreOnlyThoseOfS3) {
  EXPECT_TRUE(s3::IsAwsEndpoint("https://s3.amazonaws.com"));
  EXPECT_TRUE(s3::IsAwsEndpoint("https://s3-fips.dualstack.us-gov-west-1.amazonaws.com"));
  EXPECT_TRUE(s3::IsAwsEndpoint("https://s3.cn-north-1.amazonaws.com.cn"));
  EXPECT_FALSE(s3::IsAwsEndpoint("https://s3-mine.us-east-1.elb.amazonaws.com"));
  EXPECT_FALSE(s3::IsAwsEndpoint("https://s3.amazonaws.com.invalid"));
}

}  // namespace
}  // namespace tarn::storage
