#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "files/batch.h"
#include "files/spec.h"
#include "iceberg/change.h"
#include "queue/options.h"

namespace tarn::queue {

using iceberg::TableName;

// One try at changing the tables that a queue's views fill. Destroying it undoes what is not
// committed.
class Attempt {
 public:
  virtual ~Attempt() = default;

  virtual iceberg::MetadataPtr Load(const TableName& target) = 0;  // Null if there is none.
  // Throws if the views of `target` would fail whatever the files hold.
  virtual void Check(const TableName& target) = 0;
  // Stages the rows that those views make of `batch`. Each snapshot gets `summary`.
  virtual void Insert(const TableName& target, const std::shared_ptr<files::Batch>& batch,
                      const iceberg::Properties& summary) = 0;
  virtual void Stage(std::unique_ptr<iceberg::Change> change) = 0;  // To a table that was loaded.
  // Catalog by catalog, so after a failure some tables may have their changes.
  virtual void Commit() = 0;
};

// Where loaded files move: to `folder`, and then what follows the first `cut` bytes of their URL.
struct Move {
  std::shared_ptr<storage::FileStore> store;
  std::string folder;
  size_t cut = 0;
};

// A queue as it is defined at one moment.
struct Plan {
  std::string label;
  Options options;
  files::Spec source;
  Move move;                       // With no store unless the options ask for it.
  std::vector<TableName> targets;  // Each once. With none, the queue rests.
  std::function<std::unique_ptr<Attempt>()> begin;
  std::function<bool()> outdated;  // Whether it may have been defined otherwise since.
};

}  // namespace tarn::queue
