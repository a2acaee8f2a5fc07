#include "base/crew.h"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <set>

#include "base/error.h"

namespace tarn {
namespace {

TEST(CrewTest, NoWorkWaitsForOtherWork) {
  Crew crew;
  for (const int count : {3, 20, 5}) {
    const auto all = std::make_shared<std::latch>(count);
    std::vector<std::future<int>> results;
    results.reserve(count);
    for (int i = 0; i < count; ++i) {
      results.push_back(crew.Start([all, i] {
        all->arrive_and_wait();
        return i;
      }));
    }
    for (int i = 0; i < count; ++i) EXPECT_EQ(results[i].get(), i);
  }
}

TEST(CrewTest, AFailureReachesItsFutureAlone) {
  Crew crew;
  EXPECT_THROW(crew.Start([] { throw Error(Code::kInvalid, "no"); }).get(), Error);
  EXPECT_EQ(crew.Start([] { return 1; }).get(), 1);
}

TEST(CrewTest, ThreadsAreUsedAgain) {
  Crew crew;
  std::set<std::thread::id> threads;
  for (int i = 0; i < 1000; ++i) threads.insert(crew.Start(std::this_thread::get_id).get());
  EXPECT_LT(threads.size(), 100);
}

TEST(CrewTest, ItsEndWaitsForWorkWhoseFutureIsGone) {
  std::atomic<int> done = 0;
  {
    Crew crew;
    for (int i = 0; i < 100; ++i) crew.Start([&] { ++done; });
  }
  EXPECT_EQ(done, 100);
}

}  // namespace
}  // namespace tarn
