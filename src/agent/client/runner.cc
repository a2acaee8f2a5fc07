#include "agent/client/runner.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/units.h"
#include "mirror/mirror.h"
#include "storage/remembering_store.h"
#include "storage/routing_store.h"

namespace tarn::agent {
namespace {

constexpr int64_t kMaxRememberedBytes = 256 << 20;
// A run that lasts this long without a commit works all the same.
constexpr Duration kTrial = std::chrono::seconds(5);
constexpr Duration kCopyTrial = std::chrono::minutes(2);

class Outpost final : public mirror::Outpost {
 public:
  Outpost(const SourcesFile& sources, RunLink& link) : sources_(sources), link_(link) {}

  std::string UrlOf(const std::string& source) override { return sources_.UrlOf(source); }
  bool BackUp() override { return link_.Call("back-up").At("done") == true; }

 private:
  const SourcesFile& sources_;
  RunLink& link_;
};

}  // namespace

Runner::Runner(Site& site, std::string mirror, std::string log_name, int64_t memory_bytes)
    : site_(site),
      mirror_(std::move(mirror)),
      log_name_(std::move(log_name)),
      memory_bytes_(memory_bytes),
      thread_([this] {
        Work();
        done_ = true;
      }) {}

Runner::~Runner() { Stop(); }

void Runner::Break(const std::string& fault) {
  const std::scoped_lock lock(mutex_);
  if (link_) link_->Break(fault);
}

std::string Runner::run_id() const {
  const std::scoped_lock lock(mutex_);
  return link_ ? link_->terms().Text("run") : "";
}

void Runner::Work() {
  std::shared_ptr<RunLink> link;
  const auto publish = [&](const std::shared_ptr<RunLink>& current) {
    const std::scoped_lock lock(mutex_);
    link_ = current;
  };
  try {
    publish(link =
                std::make_shared<RunLink>(site_.server, site_.folder.instance(), mirror_, stop_));
    RunUnder(*link);
  } catch (const std::exception& failure) {
    const auto* error = dynamic_cast<const Error*>(&failure);
    const bool busy = error != nullptr && error->code() == Code::kConflict;
    if (!stop_.token().stop_requested() && (link || !busy)) fault_ = failure.what();
    gave_up_ = !fault_.empty() && !busy && dynamic_cast<const Unanswered*>(&failure) == nullptr;
  }
  if (link && !link->fault().empty()) fault_ = link->fault();
  if (!fault_.empty()) (gave_up_ ? log::Failure : log::Warning)(Format("{}: {}", mirror_, fault_));
  publish(nullptr);
}

void Runner::RunUnder(RunLink& link) {
  // Another folder's runner has written the spool since, so what is here is not what it recorded.
  if (link.terms().At("moved") == true) site_.folder.DropSpool(log_name_);
  storage::RoutingStore direct(SystemClock(), site_.random, stop_);
  const auto relay = OpenRelayStore(link, site_.folder.scratch(), site_.random);
  const auto either =
      OpenChoosingStore(link, site_.storage,
                        {direct, SystemClock(), site_.random, site_.memory, site_.threads}, *relay);
  storage::RememberingStore store(*either, std::min(memory_bytes_ / 16, kMaxRememberedBytes));
  const auto catalog = OpenRemoteCatalog(link);
  const auto state = OpenRemoteState(link);
  const secrets::Vault unused(site_.folder.path() / "secret.key");
  const catalog::Lake lake{.env = {store, site_.clock, site_.random, site_.memory, site_.threads},
                           .catalog = *catalog,
                           .state = *state,
                           .vault = unused,
                           .folder = site_.folder.path(),
                           .warehouse = link.terms().Text("warehouse"),
                           .shared = link.terms().At("shared") == true};
  Outpost outpost(site_.sources, link);
  std::string shown;
  const auto show = [&](const mirror::Status& status) {
    const Duration age = site_.clock.Now() - status.started;
    if (status.table_commits > 0 || age > (status.state == "copying" ? kCopyTrial : kTrial))
      worked_ = true;
    if (std::exchange(shown, status.state) == status.state || status.tables.empty()) return;
    log::Notice(Format("{}: {}, with {} in all", mirror_, status.state,
                       FormatCount(std::ssize(status.tables)) +
                           (status.tables.size() == 1 ? " table" : " tables")));
  };
  mirror::Run(lake, mirror_,
              {.stop = stop_.token(),
               .memory_bytes = memory_bytes_,
               .on_progress = show,
               .outpost = &outpost});
}

}  // namespace tarn::agent
