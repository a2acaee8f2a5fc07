#include "mirror/compare.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "base/arrow_status.h"
#include "base/hex.h"
#include "base/parallel.h"
#include "base/text.h"
#include "iceberg/table.h"
#include "mirror/index/key_hash.h"
#include "mirror/layout.h"
#include "scan/reader.h"
#include "table/arrow_schema.h"

namespace tarn::mirror {
namespace {

constexpr size_t kSamples = 10;
constexpr size_t kMaxValueCharacters = 40;
constexpr int64_t kMaxKeysToName = 100'000;  // Held in memory, unless one range has more.
constexpr int kRangeBits = 16;

// Equal for two sets of rows only if they are, but for a chance of 2^-128.
struct Sum {
  int64_t rows = 0;
  uint64_t high = 0;
  uint64_t low = 0;

  void Add(KeyHash row) {
    ++rows;
    high += row.high;
    low += row.low;
  }
  bool operator==(const Sum& other) const = default;
};

enum Side : uint8_t { kSource, kLake };
using Sums = std::array<Sum, 2>;

std::string ValueText(const arrow::Array& values, int64_t row) {
  if (values.IsNull(row)) return "NULL";
  const arrow::Type::type type = values.type_id();
  std::string text;
  if (type == arrow::Type::BINARY || type == arrow::Type::FIXED_SIZE_BINARY) {
    text = EncodeHex(table::ValueBytes(values, row).substr(0, kMaxValueCharacters));
  } else {
    text = Unwrap(values.GetScalar(row))->ToString();
  }
  const std::string_view start = FirstCharacters(text, kMaxValueCharacters);
  return start.size() < text.size() ? std::string(start) + "..." : text;
}

class Comparer {
 public:
  Comparer(const Comparison& how, const source::TableInfo& table, const iceberg::MetadataPtr& lake)
      : how_(how), table_(table), lake_(lake) {}

  Verdict Run() {
    Verdict verdict{.table = table_.name, .note = FindColumns()};
    if (!verdict.note.empty()) return verdict;
    tasks_ = iceberg::Table(how_.env, lake_).PlanScan({});
    ranges_ = how_.snapshot.readers[0]->Plan(table_, how_.snapshot.readers.size(), 0);
    std::vector<Sums> sums(size_t{1} << kRangeBits);
    ReadBoth([&](Side side, const Row& row) { sums[RangeOf(row.key)][side].Add(row.all); });

    std::array<int64_t, 2> rows{};
    std::set<size_t> differing;
    int64_t keys = 0;
    for (size_t range = 0; range < sums.size(); ++range) {
      const auto& [source, lake] = sums[range];
      rows = {rows[kSource] + source.rows, rows[kLake] + lake.rows};
      if (source == lake || differing.size() == kSamples || keys >= kMaxKeysToName) continue;
      differing.insert(range);
      keys += std::max(source.rows, lake.rows);
    }
    verdict.source_rows = rows[kSource];
    verdict.lake_rows = rows[kLake];
    verdict.ok = differing.empty();
    if (!verdict.ok) verdict.sample = NameKeys(differing);
    return verdict;
  }

 private:
  struct Row {
    KeyHash key;
    KeyHash all;
    const arrow::ArrayVector& key_columns;
    int64_t index = 0;
  };
  using Visit = std::function<void(Side, const Row&)>;

  static size_t RangeOf(KeyHash key) { return key.high >> (64 - kRangeBits); }

  // Why the lake's columns cannot be compared. Empty if they can.
  std::string FindColumns() {
    for (const source::Column& column : table_.columns) {
      const table::Field* field = lake_->schema().Find(column.name);
      if (field == nullptr || ToString(field->type) != ToString(column.type)) {
        return Format("the lake has no column {} of type {}", column.name, ToString(column.type));
      }
      projection_.fields.push_back(*field);
    }
    for (const std::string& name : table_.excluded) {
      if (lake_->schema().Find(name))
        return Format("the lake still has the excluded column {}", name);
    }
    const table::Field* deleted = lake_->schema().Find(kDeletedColumn);
    if (how_.soft_deletes && deleted != nullptr &&
        deleted->type.kind == table::TypeKind::kBoolean) {
      projection_.fields.push_back(*deleted);
    }
    return "";
  }

  // `visit` is called for one row at a time.
  void VisitRows(Side side, const arrow::RecordBatch& batch, const Visit& visit) {
    if (how_.stop.stop_requested()) throw Error(Code::kCancelled, "stopped");
    arrow::ArrayVector columns = batch.columns();
    std::shared_ptr<arrow::BooleanArray> deleted;
    if (columns.size() > table_.columns.size()) {
      deleted = std::static_pointer_cast<arrow::BooleanArray>(columns.back());
      columns.pop_back();
    }
    arrow::ArrayVector key_columns;
    for (size_t i = 0; i < columns.size(); ++i) {
      if (table_.columns[i].key) key_columns.push_back(columns[i]);
    }
    const std::vector<KeyHash> keys = HashKeys(key_columns, seed_);
    const std::vector<KeyHash> all = HashKeys(columns, seed_);
    const std::scoped_lock lock(mutex_);
    for (int64_t i = 0; i < batch.num_rows(); ++i) {
      if (!deleted || !(*deleted)[i].value_or(false))
        visit(side, {keys[i], all[i], key_columns, i});
    }
  }

  void ReadBoth(const Visit& visit) {
    const size_t readers = how_.snapshot.readers.size();
    const source::RangeSink sink{[&](const auto& batch, int64_t bytes) {
                                   VisitRows(kSource, *batch, visit);
                                   how_.throttle.Take(bytes, how_.stop);
                                 },
                                 how_.throttle.BatchBytes(how_.batch_bytes)};
    std::atomic<size_t> next = 0;
    ParallelFor(readers, readers, [&](size_t reader) {
      for (size_t i = next++; i < ranges_.size(); i = next++) {
        how_.snapshot.readers[reader]->Read(table_, ranges_[i], sink);
      }
    });
    scan::PositionDeletes deletes(how_.env);
    ParallelFor(tasks_.size(), readers, [&](size_t i) {
      scan::Reader reader(how_.env, tasks_[i], projection_, deletes);
      while (const auto batch = reader.Next()) VisitRows(kLake, *batch, visit);
    });
  }

  std::string KeyText(const Row& row) const {
    std::string text;
    size_t next = 0;
    for (const source::Column& column : table_.columns) {
      if (!column.key) continue;
      text += Format("{}{}={}", text.empty() ? "" : ", ", column.name,
                     ValueText(*row.key_columns[next++], row.index));
    }
    return text;
  }

  std::string NameKeys(const std::set<size_t>& ranges) {
    std::map<KeyHash, std::pair<std::string, Sums>> by_key;
    ReadBoth([&](Side side, const Row& row) {
      if (!ranges.contains(RangeOf(row.key))) return;
      auto& [text, sums] = by_key[row.key];
      if (text.empty()) text = KeyText(row);
      sums[side].Add(row.all);
    });
    std::set<std::string> found;
    for (const auto& [key, entry] : by_key) {
      const auto& [source, lake] = entry.second;
      if (source == lake || found.size() == kSamples) continue;
      std::string fault = "altered";
      if (lake.rows < source.rows) fault = "missing";
      if (lake.rows > source.rows) fault = source.rows == 0 ? "not in the source" : "doubled";
      found.insert(Format("{} ({})", entry.first, fault));
    }
    std::string sample;
    for (const std::string& one : found) sample += (sample.empty() ? "" : "; ") + one;
    return sample;
  }

  const Comparison& how_;
  const source::TableInfo& table_;
  const iceberg::MetadataPtr& lake_;
  const uint64_t seed_ = how_.env.random.Next();
  table::Schema projection_;
  std::vector<source::Range> ranges_;
  std::vector<table::ScanTask> tasks_;
  std::mutex mutex_;
};

}  // namespace

Verdict Compare(const Comparison& how, const source::TableInfo& table,
                const iceberg::MetadataPtr& lake) {
  return Comparer(how, table, lake).Run();
}

}  // namespace tarn::mirror
