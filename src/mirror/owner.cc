#include "mirror/owner.h"

#include "maintenance/maintain.h"
#include "maintenance/turns.h"
#include "mirror/journal.h"
#include "mirror/records.h"

namespace tarn::mirror {

std::vector<std::string> FindClaimants(const catalog::Lake& lake, const iceberg::TableName& table) {
  std::vector<std::string> names;
  for (const state::Job& job : lake.state.ListJobs(JobKeyOf("").kind)) {
    const std::string prefix =
        Options::Parse(Decode<Definition>(job.definition).options).namespace_prefix;
    for (const auto& [key, value] : lake.state.Read(job.key, kTablePrefix)) {
      const auto record = Decode<TableRecord>(value);
      if (record.phase != Phase::kDropped && prefix + record.schema_name == table.space &&
          record.table_name == table.name) {
        names.push_back(job.key.name);
      }
    }
  }
  return names;
}

bool IsMaintained(const catalog::Lake& lake, const iceberg::Metadata& table) {
  if (const std::optional<bool> wanted = maintenance::WantsMaintenance(table)) return *wanted;
  if (maintenance::IsFedByQueue(lake, table) || maintenance::IsDynamic(lake, table)) return true;
  const std::optional<std::string> owner = table.Property(kOwnerProperty);
  const std::optional<state::Job> job = owner ? lake.state.FindJob(JobKeyOf(*owner)) : std::nullopt;
  return job && Options::Parse(Decode<Definition>(job->definition).options).maintenance;
}

}  // namespace tarn::mirror
