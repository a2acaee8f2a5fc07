#include "engine/bridge/old_rows.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <vector>

namespace tarn::engine {
namespace {

using duckdb::idx_t;

struct FileRows {
  std::vector<int64_t> positions;
  std::vector<idx_t> rows;  // In the chunk.
};

// The keys point into `files`.
std::unordered_map<std::string_view, FileRows> ByFile(duckdb::Vector& files,
                                                      duckdb::Vector& positions, idx_t count) {
  duckdb::UnifiedVectorFormat paths;
  duckdb::UnifiedVectorFormat numbers;
  files.ToUnifiedFormat(count, paths);
  positions.ToUnifiedFormat(count, numbers);
  const auto* texts = duckdb::UnifiedVectorFormat::GetData<duckdb::string_t>(paths);
  const auto* values = duckdb::UnifiedVectorFormat::GetData<int64_t>(numbers);

  std::unordered_map<std::string_view, FileRows> groups;
  std::string_view last;
  FileRows* group = nullptr;
  for (idx_t row = 0; row < count; ++row) {
    const duckdb::string_t& text = texts[paths.sel->get_index(row)];
    const std::string_view path(text.GetData(), text.GetSize());
    if (group == nullptr || (path.data() != last.data() && path != last)) group = &groups[path];
    last = path;
    group->positions.push_back(values[numbers.sel->get_index(row)]);
    group->rows.push_back(row);
  }
  return groups;
}

}  // namespace

void OldRows::Delete(duckdb::DataChunk& rows) {
  std::array<bool, STANDARD_VECTOR_SIZE> repeated{};
  std::array<bool, STANDARD_VECTOR_SIZE> in_file{};
  for (const auto& [file, group] :
       ByFile(rows.data[file_column_], rows.data[position_column_], rows.size())) {
    change_.Delete(file, group.positions, std::span(in_file).first(group.rows.size()));
    for (size_t i = 0; i < group.rows.size(); ++i) repeated[group.rows[i]] = in_file[i];
  }
  if (std::ranges::find(repeated, true) == repeated.end()) return;
  duckdb::SelectionVector kept(rows.size());
  idx_t count = 0;
  for (idx_t row = 0; row < rows.size(); ++row) {
    if (!repeated[row]) kept.set_index(count++, row);
  }
  rows.Slice(kept, count);
}

bool OldRows::NoteMatches(duckdb::DataChunk& rows) {
  const auto groups = ByFile(rows.data[file_column_], rows.data[position_column_], rows.size());
  const std::scoped_lock lock(mutex_);
  for (const auto& [file, group] : groups) {
    auto known = matched_.find(file);
    if (known == matched_.end()) known = matched_.emplace(file, roaring::Roaring64Map()).first;
    for (const int64_t position : group.positions) {
      if (!known->second.addChecked(static_cast<uint64_t>(position))) return false;
    }
  }
  return true;
}

}  // namespace tarn::engine
