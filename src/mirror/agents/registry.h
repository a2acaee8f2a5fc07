#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/lake.h"
#include "mirror/source_link.h"

// The lake's agents. Each is a job, whose lease the server holds that the agent is connected to.
namespace tarn::mirror::agents {

inline state::JobKey JobKeyOf(const std::string& agent) { return {"agent", agent}; }

// What an agent says of itself, as the entry kReportKey of its job.
struct Report {
  std::string host;
  std::string version;
  std::string error;  // Of its sources file.
  std::map<std::string, SourceLink::Label> sources;
  std::map<std::string, std::string> faults;  // Of mirrors that cannot report their own.
  Instant seen;                               // The server sets it, every few seconds.
};

inline constexpr const char* kReportKey = "report";

std::string Encode(const Report& report);
Report DecodeReport(std::string_view text);  // What it cannot read is left empty.

struct Description {
  std::string name;
  std::string state;  // new, online, offline or revoked.
  Instant created;
  Report report;
};

// Both return the token, of which the lake keeps only a hash.
std::string Create(const catalog::Lake& lake, const std::string& name);
std::string Renew(const catalog::Lake& lake, const std::string& name);
void Revoke(const catalog::Lake& lake, const std::string& name);
void Drop(const catalog::Lake& lake, const std::string& name);  // Not while it has mirrors.

std::vector<std::string> List(const catalog::Lake& lake);
Description Describe(const catalog::Lake& lake, const std::string& name);  // Or Code::kNotFound.
std::string WhyAbsent(const catalog::Lake& lake,
                      const std::string& name);  // Empty if it is online.
// That, or else what it says keeps `mirror` from running. Empty if nothing does.
std::string TroubleOf(const catalog::Lake& lake, const std::string& name,
                      const std::string& mirror);
void NeedPresent(const catalog::Lake& lake, const std::string& name);

// An agent that has shown its token.
struct Identity {
  std::string name;
  std::string token_hash;

  bool operator==(const Identity& other) const = default;
};

std::optional<Identity> Identify(const catalog::Lake& lake, std::string_view token);
bool IsCurrent(const catalog::Lake& lake, const Identity& identity);

}  // namespace tarn::mirror::agents
