#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"

namespace tarn::state {

class Definitions;
class Upkeep;

struct JobKey {
  std::string kind;  // Such as "mirror".
  std::string name;
};

struct Job {
  JobKey key;
  std::string definition;  // JSON that the kind's own code reads. It holds no secret.
  std::string secret;      // Already sealed by secrets::Vault.
};

// The right to run a job. It lasts until it is destroyed or its process ends.
class Lease {
 public:
  virtual ~Lease() = default;
  virtual int64_t epoch() const = 0;  // Grows with each new holder.
  // Throws Code::kConflict if another runner has the job, the job was dropped, or the lake is gone.
  virtual void Check() = 0;
  // Sets the job's entries, or removes those with no value, atomically and durably.
  // It checks the lease in the same transaction.
  virtual void Write(const std::map<std::string, std::optional<std::string>>& entries) = 0;
};

struct Event {
  Instant time;
  std::string object;  // A table's name, or empty.
  std::string kind;
  std::string message;
  int64_t count = 1;
};

// Jobs and what they remember. Safe from any thread and between processes.
class State {
 public:
  virtual ~State() = default;

  virtual std::string LakeId() = 0;  // 16 hexadecimal digits, fixed when the lake is made.
  virtual std::optional<std::string> FindSetting(const std::string& name) = 0;
  virtual void SetSetting(const std::string& name, const std::string& value) = 0;

  virtual Definitions& definitions() = 0;
  virtual Upkeep& upkeep() = 0;

  virtual void CreateJob(const Job& job) = 0;  // Code::kExists if it does.
  virtual void UpdateJob(const Job& job) = 0;  // Code::kNotFound if it is gone.
  // False if the stored job is no longer `before`.
  [[nodiscard]] virtual bool ReplaceJob(const Job& before, const Job& after) = 0;
  virtual std::optional<Job> FindJob(const JobKey& key) = 0;
  virtual std::vector<Job> ListJobs(const std::string& kind) = 0;
  virtual void DropJob(const JobKey& key) = 0;  // With its entries, events, requests and lease.

  // Code::kConflict, naming the holder, if the job has a live runner. The lease of a dead process
  // on this machine is free at once. Code::kNotFound if there is no such job. The State must
  // outlive the lease.
  virtual std::unique_ptr<Lease> Acquire(const JobKey& key) = 0;
  virtual bool IsRunning(const JobKey& key) = 0;
  // The job's entries whose keys start with `prefix`.
  virtual std::map<std::string, std::string> Read(const JobKey& key, const std::string& prefix) = 0;
  // The first `limit` of those whose keys are from `first` up to, but not including, `end`.
  virtual std::map<std::string, std::string> ReadRange(const JobKey& key, const std::string& first,
                                                       const std::string& end, int64_t limit) = 0;

  // Messages to a job's runner, present or future. They wait, by id, until it removes them.
  virtual void AddRequest(const JobKey& key, const std::string& request) = 0;
  virtual std::map<int64_t, std::string> ListRequests(const JobKey& key) = 0;
  virtual void RemoveRequest(const JobKey& key, int64_t id) = 0;

  // An event that repeats the object, kind and message of a stored one adds to its count and
  // takes over its time. A job keeps its newest 10,000.
  virtual void AddEvent(const JobKey& key, const Event& event) = 0;
  virtual std::vector<Event> ListEvents(const JobKey& key) = 0;  // Oldest first.
};

}  // namespace tarn::state
