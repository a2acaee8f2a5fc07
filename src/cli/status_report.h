#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "cli/advice.h"
#include "dynamic/status.h"
#include "mirror/status.h"
#include "sql/queues/tables.h"

namespace tarn::cli {

struct JobReport {
  mirror::Status status;
  std::vector<std::string> problems;  // Empty if the job is healthy.
  std::vector<Advice> advice;         // On its tables.
};

// Given `max_lag`, a mirror that has yet to commit counts as too far behind.
JobReport Assess(mirror::Status status, std::optional<Duration> max_lag);

std::string ReportAsTables(const std::vector<JobReport>& jobs);
std::string ReportAdvice(const std::vector<Advice>& advice);
std::string ReportAsJsonLines(const std::vector<JobReport>& jobs);

std::vector<std::string> ProblemsOf(const sql::QueueReport& queue);
std::string ReportAsTables(const std::vector<sql::QueueReport>& queues);
std::string ReportAsJsonLines(const std::vector<sql::QueueReport>& queues);

struct DynamicReport {
  dynamic::Status status;
  std::vector<std::string> problems;
};

DynamicReport Assess(dynamic::Status status, std::optional<Duration> max_lag);
std::string ReportAsTables(const std::vector<DynamicReport>& tables);
std::string ReportAsJsonLines(const std::vector<DynamicReport>& tables);

}  // namespace tarn::cli
