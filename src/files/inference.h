#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "files/findings.h"
#include "files/object.h"
#include "files/spec.h"

namespace tarn::files {

// Finds the columns of files. What one version of a file gave is kept in the disk cache. Safe from
// any thread.
class Inference {
 public:
  explicit Inference(const Spec& spec) : spec_(spec) {}

  // Unites those of `files` by name. One that cannot be read is left for the scan to report, unless
  // none can.
  Shape OfSample(std::span<const storage::ObjectInfo> files);
  Shape OfAllRows(const storage::ObjectInfo& file);

  // With the bytes that were fetched for the sample, if they are still held.
  std::shared_ptr<Object> Open(const storage::ObjectInfo& file);

 private:
  struct Found {
    Shape shape;
    bool typed = false;
  };

  Found OfFile(const storage::ObjectInfo& file, bool all_rows);

  const Spec& spec_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Object>> held_;
  int64_t held_bytes_ = 0;
};

// In the order of their names, as in ClickHouse.
Shape ShapeOfFolders(const std::string& url);

}  // namespace tarn::files
