#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "files/hints.h"
#include "files/shape.h"

namespace tarn::files {

struct Columns {
  Shape stored{.kind = table::TypeKind::kStruct};
  Shape of_folders{.kind = table::TypeKind::kStruct};

  bool operator==(const Columns& other) const = default;
};

// What one statement has found out about its files, through all attempts at it. Columns are
// inferred from a few files at first. If that turns out too few, the next attempt looks further.
// Safe from any thread.
class Findings {
 public:
  enum class Depth : uint8_t { kFew, kMany, kAll };

  explicit Findings(Hints hints) : hints_(std::move(hints)) {}

  Hints hints() const;
  void WantAllColumns();
  Depth depth() const;
  void Deepen(Depth depth);

  void NoteSample(bool partial);
  void NoteScan();
  // For a statement that failed before it read any row, as when it names an unknown column. True
  // if another attempt would know more columns.
  bool LookFurther();
  bool MayLackColumns() const;  // After such a failure: some files were never looked at.

  // `source` tells the statement's sets of files apart.
  Columns Learned(const std::string& source) const;
  void Learn(const std::string& source, const Columns& columns);

  void Notice(const std::string& topic, const std::string& text);  // Once for each topic.

 private:
  mutable std::mutex mutex_;
  Hints hints_;
  Depth depth_ = Depth::kFew;
  bool partial_ = false;
  bool scanned_ = false;
  bool looked_further_ = false;
  int lessons_ = 0;
  bool learned_in_attempt_ = false;
  std::map<std::string, Columns> learned_;
  std::set<std::string> topics_;
};

}  // namespace tarn::files
