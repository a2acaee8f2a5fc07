#include <map>

#include "agent/server/calls.h"
#include "base/error.h"
#include "base/redact.h"
#include "base/text.h"
#include "catalog/backup.h"
#include "mirror/mirror.h"
#include "mirror/records.h"
#include "mirror/stored_mirror.h"

namespace tarn::agent {
namespace {

constexpr int kMaxEntryDepth = 20;
constexpr size_t kHoldsPerTable = 8;
constexpr size_t kMaxEventCharacters = 4000;

Message ReadJob(Run& run, const Message& /*request*/) {
  return {.bytes = mirror::LoadJob(run.lake(), run.job().name).definition};
}

// A runner carries a renamed table's settings over, and notes where its source now is.
Message ReplaceJob(Run& run, const Message& request) {
  const std::string before = request.Text("before");
  const auto asked = mirror::Decode<mirror::Definition>(request.Text("after"));
  auto allowed = mirror::Decode<mirror::Definition>(before);
  allowed.settings = asked.settings;
  allowed.source = HidePasswords(asked.source);
  if (Encode(allowed) != Encode(asked)) {
    throw Error(Code::kDenied, "an agent cannot change what its mirror takes in, or where to");
  }
  allowed.ParseOptions();
  run.Check();
  return {{{"replaced",
            run.lake().state.ReplaceJob({run.job(), before}, {run.job(), Encode(allowed)})}}};
}

Message ReadEntries(Run& run, const Message& request) {
  return {{{"entries", run.lake().state.Read(run.job(), request.Text("prefix"))}}};
}

// Other work reads these too, and must not trip over one.
void CheckEntry(const std::string& key, const std::optional<std::string>& value) {
  const auto check = [&]<typename Record>(bool applies, const Record& /*type*/) {
    if (applies && value) mirror::Decode<Record>(*value);
    return applies;
  };
  if (value && json::NestsOver(*value, kMaxEntryDepth)) {
    throw Error(Code::kInvalid, "an entry nests over {} levels deep", kMaxEntryDepth);
  }
  if (check(key == mirror::kWatermarkKey, source::Bookmark()) ||
      check(key == mirror::kReportKey, mirror::Report()) ||
      check(key == mirror::kTaggedKey, mirror::Tagged()) ||
      check(key == mirror::kVerificationKey, mirror::Verification()) ||
      check(key.starts_with(mirror::kRangePrefix), mirror::FinishedRange()) ||
      check(key.starts_with(mirror::kTablePrefix) || key.starts_with(mirror::kOutgoingPrefix),
            mirror::TableRecord())) {
    if (key != mirror::kReportKey || !value) return;
    for (const auto& table : mirror::Decode<mirror::Report>(*value).status.tables)
      source::SplitName(table.name);
    return;
  }
  throw Error(Code::kDenied, "an agent cannot store the entry {}", key);
}

Message WriteEntries(Run& run, const Message& request) {
  std::map<std::string, std::optional<std::string>> entries;
  for (const auto& [key, value] : request.At("entries").items()) {
    CheckEntry(key,
               entries[key] = value.is_null() ? std::nullopt : std::optional(json::TextOf(value)));
  }
  run.Write(std::move(entries));
  return {};
}

Message CheckLease(Run& run, const Message& /*request*/) {
  run.Check();
  return {};
}

Message ListRequests(Run& run, const Message& /*request*/) {
  Json requests = Json::array();
  for (const auto& [id, text] : run.lake().state.ListRequests(run.job())) {
    requests.push_back({{"id", id}, {"text", text}});
  }
  return {{{"requests", requests}}};
}

Message RemoveRequest(Run& run, const Message& request) {
  run.lake().state.RemoveRequest(run.job(), request.Integer("id"));
  return {};
}

Message AddEvent(Run& run, const Message& request) {
  const auto text = [&](const char* key) {
    return std::string(FirstCharacters(request.Text(key), kMaxEventCharacters));
  };
  run.lake().state.AddEvent(run.job(), {run.lake().env.clock.Now(), text("object"), text("kind"),
                                        text("message"), request.Integer("count")});
  return {};
}

Message Held(Run& run, std::unique_ptr<state::Hold> hold) {
  const size_t limit = kHoldsPerTable * (run.estate().CountTables() + 1);
  return {{{"hold", hold ? run.holds().Add(std::move(hold), limit) : 0}}};
}

// The names are those of maintenance::TakeTurn().
Message Lock(Run& run, const Message& request) {
  const std::string name = request.Text("name");
  if (name != "queue/" + run.job().name && name != "turn/" + run.job().name) {
    throw Error(Code::kDenied, "an agent cannot take the lock {}", name);
  }
  return Held(run, run.lake().state.upkeep().TryLock(name));
}

// Like any pin it never fails: on another's table it pins nothing.
Message Pin(Run& run, const Message& request) {
  const std::string table = request.Text("table");
  if (!run.estate().HasUuid(table)) return Held(run, nullptr);
  return Held(run, run.lake().state.upkeep().Pin(table, request.Integer("snapshot")));
}

Message LetGo(Run& run, const Message& request) {
  run.holds().Take(request.Integer("hold"));
  return {};
}

Message BackUp(Run& run, const Message& /*request*/) {
  const catalog::Lake& lake = run.lake();
  return {{{"done", catalog::TryBackUp(lake, {mirror::WarehouseOf(lake, run.job().name)})}}};
}

}  // namespace

Call FindStateCall(std::string_view name) {
  static const std::map<std::string_view, Call> calls = {
      {"job", ReadJob},         {"replace-job", ReplaceJob},
      {"entries", ReadEntries}, {"write", WriteEntries},
      {"check", CheckLease},    {"requests", ListRequests},
      {"event", AddEvent},      {"remove-request", RemoveRequest},
      {"lock", Lock},           {"pin", Pin},
      {"let-go", LetGo},        {"back-up", BackUp},
  };
  return calls.contains(name) ? calls.at(name) : nullptr;
}

}  // namespace tarn::agent
