#include "engine/bridge/computed_scan.h"

#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include <duckdb/common/serializer/deserializer.hpp>
#include <duckdb/common/serializer/serializer.hpp>
#include <duckdb/function/table/arrow.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/main/materialized_query_result.hpp>
#include <numeric>
#include <utf8proc_wrapper.hpp>

#include "base/arrow_status.h"
#include "engine/bridge/errors.h"
#include "engine/bridge/filters.h"
#include "engine/bridge/statement.h"
#include "engine/bridge/translate.h"
#include "engine/bridge/types.h"
#include "engine/names.h"
#include "table/arrow_schema.h"

namespace tarn::engine {
namespace {

using duckdb::ClientContext;
using duckdb::FunctionData;
using duckdb::idx_t;
using TablePtr = std::shared_ptr<const table::ComputedTable>;

// A message may quote a server that speaks another encoding, and a path may be any bytes.
void MendText(duckdb::Vector& values, idx_t count) {
  if (values.GetType().InternalType() == duckdb::PhysicalType::LIST) {
    MendText(duckdb::ListVector::GetEntry(values), duckdb::ListVector::GetListSize(values));
  } else if (values.GetType().id() == duckdb::LogicalTypeId::STRUCT) {
    for (const auto& member : duckdb::StructVector::GetEntries(values)) MendText(*member, count);
  } else if (values.GetType().id() == duckdb::LogicalTypeId::VARCHAR) {
    auto* texts = duckdb::FlatVector::GetData<duckdb::string_t>(values);
    for (idx_t row = 0; row < count; ++row) {
      if (duckdb::FlatVector::IsNull(values, row)) continue;
      if (duckdb::Utf8Proc::IsValid(texts[row].GetData(), texts[row].GetSize())) continue;
      std::string text = texts[row].GetString();
      duckdb::Utf8Proc::MakeValid(text.data(), text.size());
      texts[row] = duckdb::StringVector::AddString(values, text);
    }
  }
}

// Some columns of a table's batches, as chunks.
class ChunkReader {
 public:
  ChunkReader(ClientContext& context, TablePtr table, std::vector<int> columns,
              const table::Predicate& filter)
      : context_(context),
        table_(std::move(table)),
        columns_(std::move(columns)),
        batches_(table_->Read(filter)) {
    table::Schema projection;
    for (const int column : columns_) {
      projection.fields.push_back(table_->schema().fields.at(static_cast<size_t>(column)));
    }
    duckdb::ArrowSchemaWrapper schema;
    Check(arrow::ExportSchema(*table::ToArrow(projection), &schema.arrow_schema));
    duckdb::ArrowTableFunction::PopulateArrowTableSchema(context, types_, schema.arrow_schema);
  }

  bool Read(duckdb::DataChunk& rows) {
    rows.Reset();
    if (left_ == 0 && !NextBatch()) return false;
    rows.SetCardinality(std::min<idx_t>(left_, STANDARD_VECTOR_SIZE));
    duckdb::ArrowTableFunction::ArrowToDuckDB(*batch_, types_.GetColumns(), rows);
    batch_->chunk_offset += rows.size();
    left_ -= rows.size();
    for (duckdb::Vector& values : rows.data) MendText(values, rows.size());
    return true;
  }

 private:
  bool NextBatch() {
    while (const std::shared_ptr<arrow::RecordBatch> batch = batches_ ? batches_() : nullptr) {
      if (context_.interrupted) throw duckdb::InterruptException();
      if (batch->num_rows() == 0) continue;
      auto exported = duckdb::make_uniq<duckdb::ArrowArrayWrapper>();
      Check(arrow::ExportRecordBatch(*Unwrap(batch->SelectColumns(columns_)),
                                     &exported->arrow_array));
      batch_ = std::make_unique<duckdb::ArrowScanLocalState>(std::move(exported), context_);
      left_ = static_cast<idx_t>(batch->num_rows());
      return true;
    }
    batches_ = nullptr;
    return false;
  }

  ClientContext& context_;
  TablePtr table_;
  std::vector<int> columns_;
  table::ComputedTable::Batches batches_;
  duckdb::ArrowTableSchema types_;
  std::unique_ptr<duckdb::ArrowScanLocalState> batch_;
  idx_t left_ = 0;  // Of the batch.
};

struct Bound : FunctionData {
  Bound(std::string name, size_t number, duckdb::TableCatalogEntry* entry)
      : name(std::move(name)), number(number), entry(entry) {}

  duckdb::unique_ptr<FunctionData> Copy() const override { return duckdb::make_uniq<Bound>(*this); }
  bool Equals(const FunctionData& other) const override {
    return number == other.Cast<Bound>().number;
  }
  bool SupportStatementCache() const override { return false; }

  std::string name;
  size_t number;  // From Statement::Keep().
  duckdb::TableCatalogEntry* entry;
};

struct Cursor : duckdb::GlobalTableFunctionState {
  std::unique_ptr<ChunkReader> reader;
  std::vector<duckdb::unique_ptr<duckdb::TableFilter>> filters;
  RowFilter filter;
};

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> Start(ClientContext& context,
                                                           duckdb::TableFunctionInitInput& input) {
  const TablePtr table = Statement::Of(context).Kept(input.bind_data->Cast<Bound>().number);
  auto cursor = duckdb::make_uniq<Cursor>();
  std::vector<int> columns;
  table::Predicate all{.op = table::Predicate::Op::kAnd};
  for (size_t i = 0; i < input.column_ids.size(); ++i) {
    columns.push_back(static_cast<int>(input.column_ids[i]));
    if (!input.filters || !input.filters->filters.contains(i)) continue;
    const auto& filter = *cursor->filters.emplace_back(input.filters->filters[i]->Copy());
    cursor->filter.Add(context, i, filter);
    const table::Field& field = table->schema().fields.at(input.column_ids[i]);
    all.children.push_back(Translate(context, filter, field).predicate);
  }
  if (all.children.empty()) all = {};
  cursor->reader =
      Guarded([&] { return std::make_unique<ChunkReader>(context, table, columns, all); });
  return cursor;
}

void Scan(ClientContext& /*context*/, duckdb::TableFunctionInput& input,
          duckdb::DataChunk& output) {
  auto& cursor = input.global_state->Cast<Cursor>();
  while (Guarded([&] { return cursor.reader->Read(output); })) {
    cursor.filter.Apply(output);
    if (output.size() > 0) return;
  }
}

// The optimiser compares and copies plans through these bytes, always within one statement.
void Serialize(duckdb::Serializer& out, duckdb::optional_ptr<FunctionData> data,
               const duckdb::TableFunction& /*function*/) {
  out.WriteProperty(100, "name", data->Cast<Bound>().name);
  out.WriteProperty<uint64_t>(101, "number", data->Cast<Bound>().number);
}

duckdb::unique_ptr<FunctionData> Deserialize(duckdb::Deserializer& in,
                                             duckdb::TableFunction& /*function*/) {
  auto name = in.ReadProperty<std::string>(100, "name");
  return duckdb::make_uniq<Bound>(std::move(name), in.ReadProperty<uint64_t>(101, "number"),
                                  nullptr);
}

duckdb::unique_ptr<FunctionData> RefuseCall(ClientContext& /*context*/,
                                            duckdb::TableFunctionBindInput& /*input*/,
                                            duckdb::vector<duckdb::LogicalType>& /*types*/,
                                            duckdb::vector<std::string>& /*names*/) {
  throw duckdb::BinderException("computed_scan cannot be called; name the table in FROM instead");
}

}  // namespace

duckdb::TableFunction ComputedScanFunction() {
  duckdb::TableFunction function("computed_scan", {}, Scan, RefuseCall, Start);
  function.projection_pushdown = true;
  function.filter_pushdown = true;
  function.serialize = Serialize;
  function.deserialize = Deserialize;
  function.to_string = [](duckdb::TableFunctionToStringInput& input) {
    duckdb::InsertionOrderPreservingMap<std::string> details;
    details["Table"] = input.bind_data->Cast<Bound>().name;
    return details;
  };
  function.get_bind_info = [](duckdb::optional_ptr<FunctionData> data) {
    duckdb::TableCatalogEntry* entry = data->Cast<Bound>().entry;
    return entry != nullptr ? duckdb::BindInfo(*entry)
                            : duckdb::BindInfo(duckdb::ScanType::EXTERNAL);
  };
  return function;
}

void RegisterComputedScan(duckdb::DatabaseInstance& database) {
  duckdb::ExtensionLoader(database, std::string(kCatalogName))
      .RegisterFunction(ComputedScanFunction());
}

duckdb::unique_ptr<FunctionData> BindComputedScan(ClientContext& context, std::string name,
                                                  const TablePtr& table,
                                                  duckdb::TableCatalogEntry* entry) {
  return duckdb::make_uniq<Bound>(std::move(name), Statement::Of(context).Keep(table), entry);
}

duckdb::unique_ptr<duckdb::QueryResult> ReadAll(ClientContext& context, TablePtr table) {
  const std::vector<table::Field>& fields = table->schema().fields;
  duckdb::vector<std::string> names;
  duckdb::vector<duckdb::LogicalType> types;
  for (const table::Field& field : fields) {
    names.push_back(field.name);
    types.push_back(ToDuckDb(field.type));
  }
  std::vector<int> columns(fields.size());
  std::iota(columns.begin(), columns.end(), 0);

  context.interrupted = false;
  auto rows = duckdb::make_uniq<duckdb::ColumnDataCollection>(context, types);
  duckdb::DataChunk chunk;
  chunk.Initialize(context, types);
  for (ChunkReader reader(context, std::move(table), columns, {}); reader.Read(chunk);) {
    rows->Append(chunk);
  }
  return duckdb::make_uniq<duckdb::MaterializedQueryResult>(
      duckdb::StatementType::SELECT_STATEMENT, duckdb::StatementProperties(), std::move(names),
      std::move(rows), context.GetClientProperties());
}

}  // namespace tarn::engine
