#include "files/findings.h"

#include <algorithm>
#include <utility>

#include "base/log.h"

namespace tarn::files {

Hints Findings::hints() const {
  const std::scoped_lock lock(mutex_);
  return hints_;
}

void Findings::WantAllColumns() {
  const std::scoped_lock lock(mutex_);
  hints_.all_columns = true;
}

Findings::Depth Findings::depth() const {
  const std::scoped_lock lock(mutex_);
  // Such a statement reads every file anyway.
  return std::max(depth_, hints_.all_columns && !hints_.limited ? Depth::kMany : Depth::kFew);
}

void Findings::Deepen(Depth depth) {
  const std::scoped_lock lock(mutex_);
  depth_ = std::max(depth_, depth);
}

void Findings::NoteSample(bool partial) {
  const std::scoped_lock lock(mutex_);
  partial_ = partial_ || partial;
  learned_in_attempt_ = false;
}

void Findings::NoteScan() {
  const std::scoped_lock lock(mutex_);
  scanned_ = true;
}

bool Findings::LookFurther() {
  const std::scoped_lock lock(mutex_);
  if (scanned_ || !partial_ || std::exchange(looked_further_, true)) return false;
  partial_ = false;
  hints_.comparisons.clear();
  depth_ = std::max(depth_, Depth::kMany);
  return true;
}

bool Findings::MayLackColumns() const {
  const std::scoped_lock lock(mutex_);
  return partial_ && !scanned_;
}

Columns Findings::Learned(const std::string& source) const {
  const std::scoped_lock lock(mutex_);
  const auto found = learned_.find(source);
  return found == learned_.end() ? Columns() : found->second;
}

void Findings::Learn(const std::string& source, const Columns& columns) {
  const std::scoped_lock lock(mutex_);
  Columns& known = learned_[source];
  Merge(known.stored, columns.stored, Clash::kKeep);
  Merge(known.of_folders, columns.of_folders, Clash::kText);
  if (!std::exchange(learned_in_attempt_, true)) ++lessons_;
  depth_ = std::max(depth_, lessons_ > 2 ? Depth::kAll : Depth::kMany);
}

void Findings::Notice(const std::string& topic, const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (topics_.insert(topic).second) log::Notice(text);
}

}  // namespace tarn::files
