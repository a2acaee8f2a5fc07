#pragma once

#include "dialect/commands.h"
#include "sql/context.h"

// What CREATE TABLE and CREATE VIEW do more for a queue and a materialized view.
namespace tarn::sql {

void StartQueue(const dialect::CreateTable& create,
                Link& link);  // Sorts out its settings and path.
// One that replaces a queue takes over what that has loaded.
void StoreQueue(Context& context, const TableName& name, Link link, bool replace);

// Once the view's query has been bound in `context`.
Feed CheckFeed(Context& context, const dialect::CreateView& create);

}  // namespace tarn::sql
