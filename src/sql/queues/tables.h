#pragma once

#include <string>
#include <vector>

#include "catalog/lake.h"
#include "engine/engine.h"
#include "queue/queue.h"

namespace tarn::sql {

struct QueueReport {
  iceberg::TableName name;
  std::string id;
  int64_t views = 0;
  queue::Status status;

  const char* state() const;
};

std::vector<QueueReport> ReportQueues(const catalog::Lake& lake);

engine::SystemTable Queues(const catalog::Lake& lake);
engine::SystemTable QueueLog(const catalog::Lake& lake);

}  // namespace tarn::sql
