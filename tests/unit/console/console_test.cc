#include "console/console.h"

#include <gmock/gmock.h>

#include "auth/users.h"
#include "console/history.h"
#include "console/limits.h"
#include "console/visits.h"
#include "console/worksheets.h"
#include "support/errors.h"
#include "support/fake_clock.h"
#include "support/temp_folder.h"

namespace tarn::console {
namespace {

using namespace std::chrono_literals;
using json::Json;
using test::ThrowsError;

// A lake with the users ana and bo, whose time passes only when told to.
class ConsoleTest : public testing::Test {
 protected:
  ConsoleTest() {
    lake_.state.definitions().Edit([&](state::DefinitionMap& all) {
      for (const char* name : {"ana", "bo"}) {
        all[auth::KeyOfUser(name)] = auth::NewUser(lake_.vault, name, "right", false);
      }
    });
  }

  Ticket LogIn(const std::string& name) { return visits_.Begin(name, "right", "peer"); }

  test::TempFolder folder_;
  test::FakeClock clock_;
  catalog::OpenLake open_{{.folder = folder_.path(), .threads = 1}};
  const catalog::Lake& real_ = open_.lake();
  const catalog::Lake lake_{{real_.env.store, clock_, real_.env.random, real_.env.memory, 1},
                            real_.catalog,
                            real_.state,
                            real_.vault,
                            real_.folder};
  auth::Logins logins_{lake_.state.definitions(), lake_.vault, clock_};
  Visits visits_{logins_, clock_};
};

TEST_F(ConsoleTest, AVisitLastsWhileItIsUsedButNotForEver) {
  const Ticket used = LogIn("ana");
  const VisitPtr left = visits_.Find(LogIn("ana"));
  for (Duration age = 30min; age < kVisitLife; age += 30min) {
    clock_.Advance(30min);
    visits_.Sweep();
    ASSERT_NE(visits_.Find(used), nullptr);
    EXPECT_EQ(left->ended, age >= auth::Logins::kTokenLife);
  }
  clock_.Advance(30min);
  EXPECT_EQ(visits_.Find(used), nullptr);
}

TEST_F(ConsoleTest, ARenewalDoesNotOutlastANewPassword) {
  const Ticket ticket = LogIn("ana");
  clock_.Advance(5min);
  lake_.state.definitions().Edit([&](state::DefinitionMap& all) {
    all[auth::KeyOfUser("ana")].secret = auth::SealPassword(lake_.vault, "other");
  });
  EXPECT_EQ(visits_.Find(ticket), nullptr);
  EXPECT_EQ(visits_.Find(ticket), nullptr);
}

TEST_F(ConsoleTest, TooManyVisitsEndOnlyTheirUsersOldest) {
  const Ticket other = LogIn("bo");
  std::vector<Ticket> own;
  for (size_t i = 0; i <= kMaxVisitsOfUser; ++i) {
    clock_.Advance(1s);
    own.push_back(LogIn("ana"));
  }
  EXPECT_EQ(visits_.Find(own[0]), nullptr);
  EXPECT_NE(visits_.Find(own[1]), nullptr);
  EXPECT_NE(visits_.Find(other), nullptr);
}

class WorksheetsTest : public ConsoleTest {
 protected:
  auto Taking(const std::string& id) {
    return [this, id] { sheets_.Take(visit_, id); };
  }

  engine::Engine engine_{sql::EngineOptionsFor(lake_)};
  Worksheets sheets_{lake_, engine_};
  const VisitPtr visit_ = visits_.Find(LogIn("ana"));
};

TEST_F(WorksheetsTest, OnlyAnIdleOneExpires) {
  const std::string idle = sheets_.Open(visit_);
  const std::string busy = sheets_.Open(visit_);
  auto taken = sheets_.Take(visit_, busy);
  clock_.Advance(kWorksheetIdleTime);
  sheets_.Sweep();
  taken.reset();
  sheets_.Sweep();
  EXPECT_THAT(Taking(idle), ThrowsError(Code::kInvalid, "has ended"));
  EXPECT_NO_THROW(Taking(busy)());
}

TEST_F(WorksheetsTest, OneEndsWithItsVisit) {
  const std::string id = sheets_.Open(visit_);
  visit_->ended = true;
  sheets_.Sweep();
  EXPECT_THAT(Taking(id), ThrowsError(Code::kInvalid, "has ended"));
}

TEST_F(WorksheetsTest, NoneThatIsRunningMakesRoom) {
  std::vector<std::shared_ptr<sql::Connection>> taken(kMaxWorksheetsOfUser);
  for (auto& each : taken) each = sheets_.Take(visit_, sheets_.Open(visit_));
  EXPECT_THAT([&] { sheets_.Open(visit_); }, ThrowsError(Code::kInvalid, "too many"));
  EXPECT_NO_THROW(sheets_.Open(visits_.Find(LogIn("bo"))));
  taken.pop_back();
  EXPECT_NO_THROW(sheets_.Open(visit_));
}

Instant At(int seconds) { return Instant(std::chrono::seconds(seconds)); }

mirror::Status Report(const char* name, int updated, int64_t changes, int started = 1) {
  return {.name = name, .changes = changes, .started = At(started), .updated = At(updated)};
}

TEST(History, ARateSpansRecentReportsOfOneRun) {
  History history;
  history.Add(At(10), {Report("a", 10, 100)});
  history.Add(At(14), {Report("a", 14, 300)});
  history.Add(At(15), {Report("a", 15, 300)});
  history.Add(At(16), {Report("a", 15, 300)});
  history.Add(At(20), {Report("a", 20, 360)});
  history.Add(At(30), {Report("a", 20, 360)});
  history.Add(At(32), {Report("a", 32, 900, /*started=*/31)});
  EXPECT_EQ(history.Read("a")["rate"], Json::parse("[null, 50, 40, 40, 10, 0, null]"));
}

TEST(History, AllMirrorsHaveTheWorstLagAndTheTotalRate) {
  History history;
  history.Add(At(2), {Report("a", 2, 0)});
  history.Add(At(4), {Report("a", 4, 2), Report("b", 4, 0)});
  std::vector both = {Report("a", 6, 8), Report("b", 6, 20)};
  both[0].lag = 3s;
  both[1].lag = 1s;
  history.Add(At(6), both);
  EXPECT_EQ(history.Read(""),
            Json::parse(R"({"time": [2, 4, 6], "lag": [null, null, 3], "rate": [null, 1, 12]})"));
  EXPECT_EQ(history.Read("b")["time"], Json::parse("[4, 6]"));
}

TEST(History, OldSamplesAndDroppedMirrorsAreForgotten) {
  History history;
  history.Add(At(0), {Report("dropped", 1, 0)});
  for (int second = 1; second <= 1000; ++second) history.Add(At(second), {Report("a", second, 0)});
  EXPECT_EQ(history.Read("a")["time"].size(), kMaxSamples);
  EXPECT_EQ(history.Read("a")["time"].back(), 1000);
  EXPECT_TRUE(history.Read("dropped")["time"].empty());
}

TEST(Address, IsOneThatABrowserTakes) {
  EXPECT_EQ(Address("0.0.0.0", 8181, false), "http://localhost:8181");
  EXPECT_EQ(Address("::1", 443, true), "https://[::1]:443");
}

}  // namespace
}  // namespace tarn::console
