#include "engine/bridge/parquet_scan.h"

#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>
#include <duckdb/common/multi_file/multi_file_function.hpp>
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>
#include <duckdb/storage/statistics/numeric_stats.hpp>
#include <map>

#include "base/error.h"
#include "engine/bridge/delete_mask.h"
#include "engine/bridge/file_system.h"
#include "engine/bridge/filters.h"
#include "engine/bridge/parquet_columns.h"
#include "engine/bridge/row_group_filters.h"
#include "engine/bridge/warm_file.h"

namespace tarn::engine {
namespace {

using duckdb::idx_t;
using duckdb::LogicalType;

// Lets parquet_scan bind with no file, which is the way to its reader.
class NoFiles : public duckdb::MultiFileReader {
 public:
  static duckdb::unique_ptr<MultiFileReader> Make(const duckdb::TableFunction& /*function*/) {
    return duckdb::make_uniq<NoFiles>();
  }

  duckdb::shared_ptr<duckdb::MultiFileList> CreateFileList(
      duckdb::ClientContext& /*context*/, const duckdb::vector<std::string>& /*paths*/,
      const duckdb::FileGlobInput& /*input*/) override {
    return duckdb::make_shared_ptr<duckdb::SimpleMultiFileList>(
        duckdb::vector<duckdb::OpenFileInfo>());
  }

  bool Bind(duckdb::MultiFileOptions& /*options*/, duckdb::MultiFileList& /*files*/,
            duckdb::vector<LogicalType>& /*types*/, duckdb::vector<std::string>& /*names*/,
            duckdb::MultiFileReaderBindData& /*data*/) override {
    return true;
  }
};

// What the row groups of one file share.
struct OpenFile {
  FileRequest request;
  std::unique_ptr<codec::ExpandedParquet> warm;                 // May be null.
  duckdb::unique_ptr<duckdb::GlobalTableFunctionState> cursor;  // Says which row group is next.
  duckdb::shared_ptr<duckdb::BaseFileReader> reader;
  std::vector<ColumnSource> sources;
  size_t positions = 0;            // Their place among the file's columns.
  std::map<size_t, size_t> slots;  // From such a place to one among the columns that are read.
  duckdb::vector<LogicalType> read_types;
};

// Whether the column differs from what the reader gives, so that it must be filtered afterwards.
bool IsComputed(const ColumnSource& source) { return source.promoted || source.inherited; }

// Has the reader read the column at `place`, unless it does already.
size_t SlotFor(OpenFile& file, size_t place, const duckdb::vector<duckdb::ColumnIndex>& members) {
  duckdb::BaseFileReader& reader = *file.reader;
  const auto [slot, added] = file.slots.try_emplace(place, file.slots.size());
  if (!added) return slot->second;
  if (place == file.positions) {
    reader.AddVirtualColumn(duckdb::MultiFileReader::COLUMN_IDENTIFIER_FILE_ROW_NUMBER);
    reader.columns.emplace_back("file_row_number", LogicalType(LogicalType::BIGINT));
  }
  reader.column_ids.emplace_back(place);
  reader.column_indexes.emplace_back(place, members);
  file.read_types.push_back(reader.columns[place].type);
  return slot->second;
}

void PushFilter(duckdb::BaseFileReader& reader, size_t slot,
                duckdb::unique_ptr<duckdb::TableFilter> filter) {
  if (!reader.filters) reader.filters = duckdb::make_uniq<duckdb::TableFilterSet>();
  reader.filters->PushFilter(duckdb::ColumnIndex(slot), std::move(filter));
}

// Tells the reader which columns to read, and gives it the filters that fit their stored types.
void Project(OpenFile& file) {
  duckdb::BaseFileReader& reader = *file.reader;
  file.positions = reader.columns.size();
  for (size_t i = 0; i < file.sources.size(); ++i) {
    const ColumnSource& source = file.sources[i];
    const ScanColumn& column = file.request.scan.columns[i];
    if (source.inherited && column.field.id == table::kRowIdId) SlotFor(file, file.positions, {});
    if (!source.stored) continue;
    const size_t slot = SlotFor(file, *source.stored, column.index.GetChildIndexes());
    if (IsComputed(source)) continue;
    if (column.filter) PushFilter(reader, slot, column.filter->Copy());
    if (auto range = TimeRangeFilter(file.request.scan.filter, column.field)) {
      PushFilter(reader, slot, std::move(range));
    }
  }
}

// The plan may have narrowed a column to the bounds that the table's metadata gives.
void CheckPromises(const OpenFile& file) {
  using Bounds = duckdb::NumericStats;
  for (size_t i = 0; i < file.sources.size(); ++i) {
    const ColumnSource& source = file.sources[i];
    const ScanColumn& column = file.request.scan.columns[i];
    const auto bounded = [](const duckdb::unique_ptr<duckdb::BaseStatistics>& stats) {
      return stats && stats->GetStatsType() == duckdb::StatisticsType::NUMERIC_STATS &&
             Bounds::HasMinMax(*stats);
    };
    if (!source.stored || !bounded(column.promised)) continue;
    const auto found = file.reader->GetStatistics(file.request.scan.context,
                                                  file.reader->columns[*source.stored].name);
    if (bounded(found) && (Bounds::Min(*found) < Bounds::Min(*column.promised) ||
                           Bounds::Max(*found) > Bounds::Max(*column.promised))) {
      throw Error(Code::kCorrupt,
                  "{} has values of {} outside the bounds in the table's metadata; to copy the "
                  "table's rows, first SET disabled_optimizers = 'statistics_propagation'",
                  file.request.task.file.path, column.field.name);
    }
  }
}

bool MissingColumnsPass(const OpenFile& file) {
  for (size_t i = 0; i < file.sources.size(); ++i) {
    const ColumnSource& source = file.sources[i];
    const ScanColumn& column = file.request.scan.columns[i];
    if (source.stored || source.inherited || file.request.known[i] || !column.filter) continue;
    if (!Passes(file.request.scan.context, *column.filter, source.constant)) return false;
  }
  return true;
}

// Gives each NULL in `values` the value `base`, plus the row's position if there are `positions`.
void Inherit(duckdb::Vector& values, int64_t base, duckdb::Vector* positions, idx_t count) {
  duckdb::UnifiedVectorFormat stored;
  duckdb::UnifiedVectorFormat added;
  values.ToUnifiedFormat(count, stored);
  if (positions != nullptr) positions->ToUnifiedFormat(count, added);
  const auto at = [](const duckdb::UnifiedVectorFormat& column, idx_t row) {
    return duckdb::UnifiedVectorFormat::GetData<int64_t>(column)[column.sel->get_index(row)];
  };
  duckdb::Vector result(LogicalType::BIGINT);
  auto* out = duckdb::FlatVector::GetData<int64_t>(result);
  for (idx_t row = 0; row < count; ++row) {
    if (stored.validity.RowIsValid(stored.sel->get_index(row))) {
      out[row] = at(stored, row);
    } else {
      out[row] = base + (positions == nullptr ? 0 : at(added, row));
    }
  }
  values.Reference(result);
}

class RowGroup : public Piece {
 public:
  RowGroup(std::shared_ptr<OpenFile> file,
           duckdb::unique_ptr<duckdb::LocalTableFunctionState> state)
      : file_(std::move(file)), state_(std::move(state)) {}

  bool Read(duckdb::DataChunk& rows) override {
    if (!std::exchange(started_, true)) Start();
    duckdb::AsyncResult result =
        file_->reader->Scan(file_->request.scan.context, *file_->cursor, *state_, read_);
    if (result.GetResultType() == duckdb::AsyncResultType::BLOCKED) {
      result.ExecuteTasksSynchronously();
    }
    if (read_.size() == 0) return result.GetResultType() != duckdb::AsyncResultType::FINISHED;

    for (size_t i = 0; i < file_->sources.size(); ++i) Fill(i, rows.data[i]);
    rows.SetCardinality(read_.size());
    filter_.Apply(rows);
    return true;
  }

 private:
  void Start() {
    const ScanRequest& scan = file_->request.scan;
    file_->reader->PrepareScan(scan.context, *file_->cursor, *state_);
    read_.Initialize(scan.context, file_->read_types);
    for (size_t i = 0; i < file_->sources.size(); ++i) {
      const ScanColumn& column = scan.columns[i];
      if (column.filter && IsComputed(file_->sources[i])) {
        filter_.Add(scan.context, i, *column.filter);
      }
    }
  }

  duckdb::Vector& Stored(size_t place) { return read_.data[file_->slots.at(place)]; }

  void Fill(size_t column, duckdb::Vector& values) {
    const ColumnSource& source = file_->sources[column];
    if (!source.stored) {
      values.Reference(source.constant);
    } else if (source.promoted) {
      duckdb::VectorOperations::DefaultCast(Stored(*source.stored), values, read_.size());
    } else {
      values.Reference(Stored(*source.stored));
    }
    if (!source.inherited) return;
    const bool row_id = file_->request.scan.columns[column].field.id == table::kRowIdId;
    Inherit(values, *source.inherited, row_id ? &Stored(file_->positions) : nullptr, read_.size());
  }

  std::shared_ptr<OpenFile> file_;
  duckdb::unique_ptr<duckdb::LocalTableFunctionState> state_;
  duckdb::DataChunk read_;
  RowFilter filter_;
  bool started_ = false;
};

class ParquetScan : public FileScan {
 public:
  ParquetScan(duckdb::MultiFileReaderInterface& parquet, std::shared_ptr<OpenFile> file)
      : parquet_(parquet), file_(std::move(file)) {}

  std::unique_ptr<Piece> NextPiece(duckdb::ExecutionContext& execution) override {
    if (!std::exchange(started_, true) && !MissingColumnsPass(*file_)) return nullptr;
    auto state = parquet_.InitializeLocalState(execution, *file_->cursor);
    if (!file_->reader->TryInitializeScan(execution.client, *file_->cursor, *state)) return nullptr;
    return std::make_unique<RowGroup>(file_, std::move(state));
  }

  double Progress() const override {
    const double percent = file_->reader->GetProgressInFile(file_->request.scan.context);
    return percent > 0 ? percent / 100 : 0;  // It is NaN for an empty file.
  }

 private:
  duckdb::MultiFileReaderInterface& parquet_;
  std::shared_ptr<OpenFile> file_;
  bool started_ = false;
};

}  // namespace

ParquetOpener::ParquetOpener(duckdb::ClientContext& context) {
  auto& entry = duckdb::Catalog::GetEntry<duckdb::TableFunctionCatalogEntry>(
      context, SYSTEM_CATALOG, DEFAULT_SCHEMA, "parquet_scan");
  duckdb::TableFunction function = entry.functions.GetFunctionByOffset(0);
  function.get_multi_file_reader = NoFiles::Make;
  duckdb::vector<duckdb::Value> arguments{duckdb::Value("")};
  // Parquet's bounds leave NaN out, and SQL ranks it above every number.
  duckdb::named_parameter_map_t options{{"can_have_nan", duckdb::Value::BOOLEAN(true)},
                                        {"binary_as_string", duckdb::Value::BOOLEAN(false)}};
  duckdb::vector<LogicalType> types;
  duckdb::vector<std::string> names;
  const duckdb::TableFunctionRef ref;
  duckdb::TableFunctionBindInput input(arguments, options, types, names, nullptr, nullptr, function,
                                       ref);
  bound_ = duckdb::unique_ptr_cast<duckdb::FunctionData, duckdb::MultiFileBindData>(
      function.bind(context, input, types, names));
}

ParquetOpener::~ParquetOpener() = default;

std::unique_ptr<FileScan> ParquetOpener::Open(const FileRequest& request) const {
  const ScanRequest& scan = request.scan;
  duckdb::MultiFileReaderInterface& parquet = *bound_->interface;
  duckdb::MultiFileGlobalState unused(*bound_->file_list);
  auto file = std::make_shared<OpenFile>(OpenFile{
      .request = request,
      .warm = OpenWarm(request),
      .cursor = parquet.InitializeGlobalState(scan.context, *bound_, unused),
  });
  duckdb::OpenFileInfo place =
      request.plain ? *request.plain
                    : ToOpenFileInfo(request.task.file, scan.own_store, scan.disk_cache);
  if (file->warm) place = AsExpanded(std::move(place), *file->warm);
  file->reader = parquet.CreateReader(scan.context, *file->cursor, place, 0, *bound_);

  auto sources = MatchColumns(request, file->reader->columns);
  if (!sources) return nullptr;
  file->sources = *std::move(sources);
  CheckPromises(*file);
  Project(*file);
  if (request.task.only) {
    file->reader->deletion_filter = MakeKeepMask(request.task.only);
    PushFilter(*file->reader, SlotFor(*file, file->positions, {}),
               PositionsFilter(*request.task.only));
  } else if (auto deleted =
                 request.plain ? roaring::Roaring64Map() : scan.deletes->For(request.task);
             !deleted.isEmpty()) {
    file->reader->deletion_filter = MakeDeleteMask(std::move(deleted));
  }
  return std::make_unique<ParquetScan>(parquet, std::move(file));
}

}  // namespace tarn::engine
