#pragma once

#include <functional>
#include <string>

#include "catalog/lake.h"
#include "mirror/context.h"
#include "mirror/records.h"

namespace tarn::mirror {

// Throws Code::kNotFound, listing the mirrors that there are.
state::Job LoadJob(const catalog::Lake& lake, const std::string& name);
Report LoadReport(const catalog::Lake& lake, const std::string& name);

// Empty if it has none, and if its definition cannot be read, which its runner then reports.
std::string AgentOf(const state::Job& job);
void RefuseIfOfAgent(const state::Job& job);

// Whether `source`, shown as `now`, is elsewhere than `before`, and does not continue the mirror's
// log.
bool IsAnotherDatabase(const catalog::Lake& lake, const std::string& name,
                       const std::string& before, const std::string& now, source::Source& source);

// Changes the stored definition, whoever runs the mirror. `edit` may be called again if another
// change comes between.
void Redefine(const catalog::Lake& lake, const std::string& name,
              const std::function<void(Definition&)>& edit);
// Gives a table that is now `renamed` what the user had said of it under its old name. False if
// there was nothing to give.
bool CarrySettings(const Context& context, const TableRecord& record,
                   const source::TableInfo& renamed);

// Empty unless the log that the mirror needs is a danger to the source, or in danger itself.
std::string WarningOf(const Report& report, const Options& options, Instant now);

// The status that `report` amounts to at `now`.
Status StatusAt(const Report& report, Instant now);

}  // namespace tarn::mirror
