#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "auth/logins.h"
#include "base/clock.h"

namespace tarn::console {

std::string MakeSecret();  // Fit for a cookie, a header or a URL.

// One browser's login.
struct Visit {
  std::string user_id;
  std::atomic<bool> ended = false;
  std::deque<std::string> recent_runs;  // Their ids, under the lock of Runs.
};

using VisitPtr = std::shared_ptr<Visit>;

// A browser gives its cookies to every port of a host, and lets only their own origin read what it
// stores for pages. So a login takes a secret from each place: scripts cannot read the one, and
// other servers never get the other.
struct Ticket {
  std::string cookie;
  std::string key;
};

// A visit ends with its user or their password, after auth::Logins::kTokenLife with no request,
// and after kVisitLife. Safe from any thread.
class Visits {
 public:
  Visits(auth::Logins& logins, Clock& clock) : logins_(logins), clock_(clock) {}

  // Fails as auth::Logins::Check() does. Past kMaxVisitsOfUser it ends that user's least recent.
  Ticket Begin(const std::string& name, const std::string& password, const std::string& peer);
  VisitPtr Find(const Ticket& ticket);  // Null if there is none, or it has ended.
  void Sweep();                         // Ends those that Find() would.

 private:
  struct Entry {
    VisitPtr visit;
    std::string token;
    Duration began{};
    Duration renewed{};
  };

  bool Holds(const Entry& entry);

  auth::Logins& logins_;
  Clock& clock_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;  // By a hash, so that a search's time tells nothing.
};

}  // namespace tarn::console
