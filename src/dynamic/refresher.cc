#include "dynamic/refresher.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "maintenance/turns.h"

namespace tarn::dynamic {
namespace {

using namespace std::chrono_literals;
using Turns = std::map<std::string, maintenance::Hold>;

constexpr Duration kPatience = 50ms;
constexpr size_t kMaxDepth = 100;
constexpr int kMaxAttempts = 10;

// All or none, so that waiting for a slow table does not hold up a quick one.
Turns TakeTurns(const catalog::Lake& lake, const std::set<std::string>& ids,
                const std::stop_token& stop) {
  while (true) {
    Turns turns;
    for (const std::string& id : ids) {
      maintenance::Hold turn = maintenance::TakeTurn(lake, id, kPatience, stop);
      if (!turn) break;
      turns[id] = std::move(turn);
    }
    if (turns.size() == ids.size()) return turns;
    turns.clear();
    lake.env.clock.Sleep(kPatience, stop);
  }
}

// Whoever has the turn will record an outcome of its own.
void RecordError(const catalog::Lake& lake, const std::string& id, const Error& error) {
  if (error.code() == Code::kCancelled) return;
  try {
    if (ReadRecord(lake, id).error == error.what()) return;
    if (const maintenance::Hold turn = maintenance::TakeTurn(lake, id, kPatience, {})) {
      Record record = ReadRecord(lake, id);
      record.error = error.what();
      WriteRecord(lake, id, record);
    }
  } catch (const Error& other) {
    if (other.code() != Code::kNotFound) log::Warning(other.what());
  }
}

}  // namespace

// One table and the dynamic tables that it reads, in one round.
class Refresher::Pipeline {
 public:
  explicit Pipeline(const Refresher& owner)
      : round_{owner.lake_, owner.engine_, owner.stop_, owner.lake_.env.clock.Now(),
               owner.new_scene_()} {}

  void Bind(const Entry& last) {
    last_ = last.id;
    Visit(last);
  }

  std::set<std::string> ids() const {
    std::set<std::string> ids;
    for (const auto& refresh : order_) ids.insert(refresh->entry().id);
    return ids;
  }
  bool IsWithin(const Turns& turns) const {
    return std::ranges::all_of(ids(), [&](const std::string& id) { return turns.contains(id); });
  }
  const std::set<TableName>& suspended() const { return suspended_; }
  bool IsDue() const {
    return std::ranges::any_of(order_, [](const auto& refresh) { return refresh->IsDue(); });
  }

  // Gives up each turn once it is done with it, and returns the last table's refresh, to be run.
  Refresh& RunInputs(Turns& turns) {
    for (size_t i = 0;; ++i) {
      std::unique_ptr<Refresh>& refresh = order_[i];
      const Entry entry = refresh->entry();
      const auto is_fresh = [&](const auto& input) { return round_.fresh.contains(input.first); };
      Blaming(entry, [&] {
        if (std::ranges::any_of(refresh->ReadsNow(), is_fresh)) {
          refresh = std::make_unique<Refresh>(round_, entry);
        }
        if (entry.id != last_ && refresh->IsDue()) refresh->Run(/*full=*/false);
      });
      if (entry.id == last_) return *refresh;
      refresh.reset();
      turns.erase(entry.id);
    }
  }

  // The input that an error came from, and that error.
  const std::optional<std::pair<std::string, Error>>& culprit() const { return culprit_; }

 private:
  void Blaming(const Entry& entry, const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      if (entry.id == last_ || error.code() == Code::kCancelled) throw;
      culprit_.emplace(entry.id, error);
      throw Error(error.code(), "its input {} cannot be refreshed: {}", entry.label(),
                  error.what());
    }
  }

  void CheckPath(const TableName& next) const {
    if (path_.size() == kMaxDepth) {
      throw Error(Code::kInvalid, "it rests on a chain of over {} dynamic tables", kMaxDepth);
    }
    const auto start = std::ranges::find(path_, next);
    if (start == path_.end()) return;
    std::string cycle;
    for (auto name = start; name != path_.end(); ++name) {
      cycle += iceberg::ToString(*name) + " reads ";
    }
    throw Error(Code::kInvalid, "there is a cycle: {}{}; change one of these queries", cycle,
                iceberg::ToString(next));
  }

  void Visit(const Entry& entry) {
    std::unique_ptr<Refresh> refresh;
    Blaming(entry, [&] { refresh = std::make_unique<Refresh>(round_, entry); });
    path_.push_back(entry.definition.table);
    for (const auto& [name, table] : refresh->ReadsNow()) {
      CheckPath(name);
      const std::optional<Entry> input = Find(round_.lake, name, table);
      if (!input || !seen_.insert(input->id).second) continue;
      if (input->definition.suspended) {
        suspended_.insert(name);
      } else {
        Visit(*input);
      }
    }
    path_.pop_back();
    order_.push_back(std::move(refresh));
  }

  Round round_;
  std::string last_;
  std::vector<TableName> path_;
  std::set<std::string> seen_;
  std::set<TableName> suspended_;
  std::vector<std::unique_ptr<Refresh>> order_;  // Each comes after those that it reads.
  std::optional<std::pair<std::string, Error>> culprit_;
};

Refresher::Refresher(const catalog::Lake& lake, engine::Engine& engine, NewScene new_scene,
                     std::stop_token stop)
    : lake_(lake), engine_(engine), new_scene_(std::move(new_scene)), stop_(std::move(stop)) {}

// Which turns it needs is known only from a round, and the round that counts must begin with them.
void Refresher::Run(const TableName& name, Cause cause) const {
  Turns turns;
  for (int failures = 0;;) {
    Pipeline pipeline(*this);
    const std::optional<Entry> entry = Find(lake_, name, lake_.catalog.Load(name));
    if (!entry || (cause == Cause::kSchedule && entry->definition.suspended)) return;
    try {
      pipeline.Bind(*entry);
      if (cause == Cause::kSchedule && !pipeline.suspended().empty()) return;
      if (cause != Cause::kUserFull && !pipeline.IsDue()) return;
      if (!pipeline.IsWithin(turns)) {
        turns.clear();
        turns = TakeTurns(lake_, pipeline.ids(), stop_);
        continue;
      }
      for (const TableName& input : pipeline.suspended()) {
        log::Notice(
            Format("{} is suspended, so it is read as it stands", iceberg::ToString(input)));
      }
      return pipeline.RunInputs(turns).Run(cause == Cause::kUserFull);
    } catch (const Error& error) {
      turns.clear();
      if (error.code() == Code::kConflict && ++failures < kMaxAttempts) continue;
      if (const auto& culprit = pipeline.culprit()) {
        RecordError(lake_, culprit->first, culprit->second);
      }
      RecordError(lake_, entry->id, error);
      throw Error(error.code(), "cannot refresh {}: {}", entry->label(), error.what());
    }
  }
}

void Refresher::Create(const std::string& id, const Definition& definition,
                       const Refresh::Define& define,
                       const catalog::Precondition& precondition) const {
  const std::vector<std::string> replaced = FindIds(lake_, definition.table);
  try {
    for (Turns turns;;) {
      Pipeline pipeline(*this);
      pipeline.Bind({id, definition});
      if (pipeline.IsWithin(turns)) {
        pipeline.RunInputs(turns).Create(define, precondition);
        break;
      }
      std::set<std::string> ids = pipeline.ids();
      ids.insert(replaced.begin(), replaced.end());
      turns.clear();
      turns = TakeTurns(lake_, ids, stop_);
    }
  } catch (const Error& error) {
    throw Error(error.code(), "cannot create the dynamic table {}: {}",
                iceberg::ToString(definition.table), error.what());
  }
  if (!replaced.empty()) Tidy(lake_);
}

}  // namespace tarn::dynamic
