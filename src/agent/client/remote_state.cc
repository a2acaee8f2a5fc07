#include "agent/client/remote_lake.h"
#include "state/upkeep.h"

namespace tarn::agent {
namespace {

using state::JobKey;

// Such names go into paths on this machine, and into SQL for the source.
void CheckPlain(const std::string& name) {
  if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos) return;
  throw Error(Code::kCorrupt, "the server sent a name that Tarn would not have made");
}

class RemoteHold final : public state::Hold {
 public:
  RemoteHold(RunLink& link, int64_t number) : link_(link), number_(number) {}
  RemoteHold(const RemoteHold&) = delete;
  RemoteHold& operator=(const RemoteHold&) = delete;

  ~RemoteHold() override {
    try {
      if (number_ != 0) link_.Call("let-go", {{{"hold", number_}}});
    } catch (const Error& error) {
      link_.Break(error.what());  // It goes with the run.
    }
  }

 private:
  RunLink& link_;
  int64_t number_;
};

class RemoteUpkeep final : public state::Upkeep {
 public:
  explicit RemoteUpkeep(RunLink& link) : link_(link) {}

  std::unique_ptr<state::Hold> Pin(const std::string& table, int64_t snapshot_id) override {
    const Message reply = link_.Call("pin", {{{"table", table}, {"snapshot", snapshot_id}}});
    return std::make_unique<RemoteHold>(link_, reply.Integer("hold"));
  }

  std::unique_ptr<state::Hold> TryLock(const std::string& name) override {
    const int64_t number = link_.Call("lock", {{{"name", name}}}).Integer("hold");
    return number == 0 ? nullptr : std::make_unique<RemoteHold>(link_, number);
  }

  void LeasePins(const std::string&, const std::multimap<std::string, int64_t>&,
                 Duration) override {
    Refuse();
  }
  std::set<int64_t> ListPins(const std::string&) override { Refuse(); }
  void Doom(const std::vector<state::DoomedFile>&) override { Refuse(); }
  std::vector<state::DoomedFile> ListDoomed(const std::string&, Instant, size_t) override {
    Refuse();
  }
  void ForgetDoomed(const std::vector<std::string>&) override { Refuse(); }
  std::vector<std::string> ListTablesWithDoomed(Instant) override { Refuse(); }
  std::optional<std::string> FindMark(const std::string&, const std::string&) override { Refuse(); }
  void SetMark(const std::string&, const std::string&, const std::string&) override { Refuse(); }
  void ForgetTable(const std::string&) override { Refuse(); }
  std::optional<Instant> LastRun(const std::string&, const std::string&) override { Refuse(); }
  void SetLastRun(const std::string&, const std::string&, Instant) override { Refuse(); }
  void AddRecord(const state::MaintenanceRecord&) override { Refuse(); }
  std::vector<state::MaintenanceRecord> ListRecords() override { Refuse(); }

 private:
  [[noreturn]] static void Refuse() { NotForAgents("maintain tables"); }

  RunLink& link_;
};

class RemoteLease final : public state::Lease {
 public:
  explicit RemoteLease(RunLink& link) : link_(link) {}

  int64_t epoch() const override { return link_.terms().Integer("epoch"); }
  void Check() override { link_.Call("check"); }

  void Write(const std::map<std::string, std::optional<std::string>>& entries) override {
    Json all = Json::object();
    for (const auto& [key, value] : entries) all[key] = value ? Json(*value) : Json();
    link_.Call("write", {{{"entries", all}}});
  }

 private:
  RunLink& link_;
};

// Every key stands for the mirror of the run.
class RemoteState final : public state::State {
 public:
  explicit RemoteState(RunLink& link) : link_(link), upkeep_(link) {}

  state::Upkeep& upkeep() override { return upkeep_; }

  std::optional<state::Job> FindJob(const JobKey& key) override {
    state::Job job{key, link_.Call("job").bytes};
    CheckLogName(json::TextAt(json::ParseOrNull(job.definition), "log_name"));
    return job;
  }

  bool ReplaceJob(const state::Job& before, const state::Job& after) override {
    const Json change = {{"before", before.definition}, {"after", after.definition}};
    return link_.Call("replace-job", {change}).At("replaced") == true;
  }

  std::unique_ptr<state::Lease> Acquire(const JobKey& /*key*/) override {
    return std::make_unique<RemoteLease>(link_);
  }

  std::map<std::string, std::string> Read(const JobKey& /*key*/,
                                          const std::string& prefix) override {
    auto entries = json::TextsAt(link_.Call("entries", {{{"prefix", prefix}}}).head, "entries");
    for (const auto& [name, value] : entries) {
      const Json copy = json::At(json::ParseOrNull(value), "copy");
      for (const char* id : {"id", "index_id"}) CheckPlain(json::TextAt(copy, id));
    }
    return entries;
  }

  std::map<int64_t, std::string> ListRequests(const JobKey& /*key*/) override {
    const Message reply = link_.Call("requests");
    std::map<int64_t, std::string> requests;
    for (const Json& request : reply.At("requests")) {
      requests[json::IntegerAt(request, "id")] = json::TextAt(request, "text");
    }
    return requests;
  }

  void RemoveRequest(const JobKey& /*key*/, int64_t id) override {
    link_.Call("remove-request", {{{"id", id}}});
  }

  void AddEvent(const JobKey& /*key*/, const state::Event& event) override {
    link_.Call("event", {{{"object", event.object},
                          {"kind", event.kind},
                          {"message", event.message},
                          {"count", event.count}}});
  }

  std::string LakeId() override { Refuse(); }
  std::optional<std::string> FindSetting(const std::string&) override { Refuse(); }
  void SetSetting(const std::string&, const std::string&) override { Refuse(); }
  state::Definitions& definitions() override { Refuse(); }
  void CreateJob(const state::Job&) override { Refuse(); }
  void UpdateJob(const state::Job&) override { Refuse(); }
  std::vector<state::Job> ListJobs(const std::string&) override { Refuse(); }
  void DropJob(const JobKey&) override { Refuse(); }
  bool IsRunning(const JobKey&) override { Refuse(); }
  std::map<std::string, std::string> ReadRange(const JobKey&, const std::string&,
                                               const std::string&, int64_t) override {
    Refuse();
  }
  void AddRequest(const JobKey&, const std::string&) override { Refuse(); }
  std::vector<state::Event> ListEvents(const JobKey&) override { Refuse(); }

 private:
  [[noreturn]] static void Refuse() { NotForAgents("manage the lake"); }

  RunLink& link_;
  RemoteUpkeep upkeep_;
};

}  // namespace

void CheckLogName(const std::string& name) { CheckPlain(name.starts_with("tarn_") ? name : "?"); }

std::unique_ptr<state::State> OpenRemoteState(RunLink& link) {
  return std::make_unique<RemoteState>(link);
}

}  // namespace tarn::agent
