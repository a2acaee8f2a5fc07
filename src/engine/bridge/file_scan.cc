#include "engine/bridge/file_scan.h"

#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <duckdb/common/error_data.hpp>
#include <duckdb/function/table/arrow.hpp>
#include <optional>

#include "base/arrow_status.h"
#include "engine/bridge/filters.h"
#include "scan/reader.h"
#include "table/arrow_schema.h"

namespace tarn::engine {
namespace {

using duckdb::idx_t;

class WholeFile : public FileScan {
 public:
  explicit WholeFile(std::unique_ptr<Piece> piece) : piece_(std::move(piece)) {}
  std::unique_ptr<Piece> NextPiece(duckdb::ExecutionContext& /*execution*/) override {
    return std::move(piece_);
  }

 private:
  std::unique_ptr<Piece> piece_;
};

void FillKnown(const FileRequest& request, duckdb::DataChunk& rows) {
  for (size_t i = 0; i < request.known.size(); ++i) {
    if (const std::optional<duckdb::Value>& value = request.known[i])
      rows.data[i].Reference(*value);
  }
}

class CountedPiece : public Piece {
 public:
  CountedPiece(FileRequest request, idx_t rows) : request_(std::move(request)), left_(rows) {}

  bool Read(duckdb::DataChunk& rows) override {
    FillKnown(request_, rows);
    rows.SetCardinality(std::min<idx_t>(left_, STANDARD_VECTOR_SIZE));
    left_ -= rows.size();
    return rows.size() > 0;
  }

 private:
  FileRequest request_;
  idx_t left_;
};

class ArrowPiece : public Piece {
 public:
  ArrowPiece(FileRequest request, std::function<ArrowRows(const table::Schema&)> open)
      : request_(std::move(request)), open_(std::move(open)) {}

  bool Read(duckdb::DataChunk& rows) override {
    if (!rows_.next) Open();
    if (left_ == 0 && !NextBatch()) return false;
    const idx_t count = std::min<idx_t>(left_, STANDARD_VECTOR_SIZE);
    read_.Reset();
    read_.SetCardinality(count);
    duckdb::ArrowTableFunction::ArrowToDuckDB(*batch_, types_.GetColumns(), read_);
    FillKnown(request_, rows);
    for (const auto& [column, place] : places_) rows.data[column].Reference(read_.data[place]);
    for (const size_t column : position_columns_) {
      std::ranges::copy(rows_.positions().subspan(batch_->chunk_offset, count),
                        duckdb::FlatVector::GetData<int64_t>(rows.data[column]));
    }
    rows.SetCardinality(count);
    batch_->chunk_offset += count;
    left_ -= count;
    filter_.Apply(rows);
    return true;
  }

 private:
  // Put off until the first read, so that files opened ahead hold no buffers.
  void Open() {
    const ScanRequest& scan = request_.scan;
    const table::Schema projection = ProjectionOf(request_);
    duckdb::vector<duckdb::LogicalType> types(projection.fields.size());
    for (size_t i = 0; i < scan.columns.size(); ++i) {
      const ScanColumn& column = scan.columns[i];
      if (request_.known[i]) continue;
      if (column.filter) filter_.Add(scan.context, i, *column.filter);
      if (column.role == Role::kPosition) {
        position_columns_.push_back(i);
        continue;
      }
      const auto found = std::ranges::find(projection.fields, column.field.id, &table::Field::id);
      places_.emplace_back(i, found - projection.fields.begin());
      types[places_.back().second] = column.type;
    }
    if (!types.empty()) read_.Initialize(scan.context, types);
    duckdb::ArrowSchemaWrapper schema;
    Check(arrow::ExportSchema(*table::ToArrow(projection), &schema.arrow_schema));
    duckdb::ArrowTableFunction::PopulateArrowTableSchema(scan.context, types_, schema.arrow_schema);
    rows_ = open_(projection);
  }

  bool NextBatch() {
    while (const std::shared_ptr<arrow::RecordBatch> batch = rows_.next()) {
      if (batch->num_rows() == 0) continue;
      auto exported = duckdb::make_uniq<duckdb::ArrowArrayWrapper>();
      Check(arrow::ExportRecordBatch(*batch, &exported->arrow_array));
      batch_ =
          std::make_unique<duckdb::ArrowScanLocalState>(std::move(exported), request_.scan.context);
      left_ = static_cast<idx_t>(batch->num_rows());
      return true;
    }
    return false;
  }

  FileRequest request_;
  std::function<ArrowRows(const table::Schema&)> open_;
  std::vector<std::pair<size_t, size_t>> places_;  // In the request, and in the projection.
  std::vector<size_t> position_columns_;
  duckdb::ArrowTableSchema types_;
  RowFilter filter_;
  ArrowRows rows_;
  std::unique_ptr<duckdb::ArrowScanLocalState> batch_;
  duckdb::DataChunk read_;
  idx_t left_ = 0;  // Of the batch.
};

}  // namespace

bool ReadNaming(Piece& piece, const std::string& path, duckdb::DataChunk& rows) {
  try {
    return piece.Read(rows);
  } catch (const Error&) {
    throw;
  } catch (const std::exception& exception) {
    const duckdb::ErrorData error(exception);
    if (error.Type() != duckdb::ExceptionType::INVALID) throw;
    throw Error(Code::kCorrupt, "cannot read {}: {}", path, error.RawMessage());
  }
}

table::Schema ProjectionOf(const FileRequest& request) {
  table::Schema projection;
  for (size_t i = 0; i < request.known.size(); ++i) {
    const ScanColumn& column = request.scan.columns[i];
    if (request.known[i] || column.role == Role::kPosition) continue;
    if (std::ranges::count(projection.fields, column.field.id, &table::Field::id) == 0) {
      projection.fields.push_back(column.field);
    }
  }
  return projection;
}

std::unique_ptr<Piece> MakeArrowPiece(FileRequest request,
                                      std::function<ArrowRows(const table::Schema&)> open) {
  return std::make_unique<ArrowPiece>(std::move(request), std::move(open));
}

std::unique_ptr<FileScan> OpenWithArrow(FileRequest request) {
  const auto open = [&scan = request.scan, &task = request.task](const table::Schema& projection) {
    const auto reader = std::make_shared<scan::Reader>(scan.env, task, projection, *scan.deletes);
    return ArrowRows{[reader] { return reader->Next(); }, [reader] { return reader->positions(); }};
  };
  return std::make_unique<WholeFile>(MakeArrowPiece(std::move(request), open));
}

std::unique_ptr<FileScan> OpenToCount(FileRequest request) {
  const table::ScanTask& task = request.task;
  idx_t rows = 0;
  if (task.file.rows > 0) {
    rows = static_cast<idx_t>(task.file.rows);
    rows -= request.scan.deletes->For(task).rank(rows - 1);
  }
  return std::make_unique<WholeFile>(std::make_unique<CountedPiece>(std::move(request), rows));
}

}  // namespace tarn::engine
