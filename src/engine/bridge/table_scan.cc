#include "engine/bridge/table_scan.h"

#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/common/serializer/deserializer.hpp>
#include <duckdb/common/serializer/serializer.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/storage/table/row_group_reorderer.hpp>

#include "engine/bridge/errors.h"
#include "engine/bridge/fallible.h"
#include "engine/bridge/file_queue.h"
#include "engine/bridge/types.h"

namespace tarn::engine {
namespace {

using duckdb::ClientContext;
using duckdb::FunctionData;
using duckdb::idx_t;
using Details = duckdb::InsertionOrderPreservingMap<std::string>;

// Fewer rows than this, in one file, are not worth a second thread.
constexpr int64_t kParallelRows = 50'000;

struct SharedState : duckdb::GlobalTableFunctionState {
  SharedState(const BoundScan& bound, ScanRequest request)
      : files(bound.source.table, std::move(request), bound.order) {}

  idx_t MaxThreads() const override {
    return files.planned_files() > 1 || files.planned_rows() > kParallelRows ? MAX_THREADS : 1;
  }

  FileQueue files;
  // For each output column, its place in the request. Absent for DuckDB's empty column.
  std::vector<std::optional<size_t>> outputs;
};

struct ThreadState : duckdb::LocalTableFunctionState {
  explicit ThreadState(const duckdb::ExecutionContext& execution)
      : execution(execution.client, execution.thread, execution.pipeline) {}

  duckdb::ExecutionContext execution;
  FileQueue::Turn turn;
  duckdb::DataChunk rows;
};

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> StartScan(
    ClientContext& context, duckdb::TableFunctionInitInput& input) {
  const auto& bound = input.bind_data->Cast<BoundScan>();
  ScanRequest request{.context = context,
                      .env = bound.env,
                      .deletes = std::make_unique<scan::PositionDeletes>(bound.env)};
  std::vector<std::optional<size_t>> places(input.column_indexes.size());
  for (size_t i = 0; i < places.size(); ++i) {
    const duckdb::ColumnIndex& index = input.column_indexes[i];
    if (index.IsVirtualColumn()) continue;
    const table::Field& field = bound.source.table->schema().fields.at(index.GetPrimaryIndex());
    places[i] = request.columns.size();
    request.columns.push_back({.field = field, .type = ToDuckDb(field.type), .index = index});
    // By now these include the filters that joins have built.
    if (input.filters && input.filters->filters.contains(i)) {
      request.columns.back().filter = input.filters->filters[i]->Copy();
    }
  }
  auto state = Guarded([&] { return duckdb::make_uniq<SharedState>(bound, std::move(request)); });
  for (const idx_t kept : input.projection_ids) state->outputs.push_back(places[kept]);
  if (input.projection_ids.empty()) state->outputs = places;
  return state;
}

duckdb::unique_ptr<duckdb::LocalTableFunctionState> StartThread(
    duckdb::ExecutionContext& execution, duckdb::TableFunctionInitInput& /*input*/,
    duckdb::GlobalTableFunctionState* shared) {
  duckdb::vector<duckdb::LogicalType> types;
  for (const ScanColumn& column : shared->Cast<SharedState>().files.request().columns) {
    types.push_back(column.type);
  }
  auto state = duckdb::make_uniq<ThreadState>(execution);
  state->rows.Initialize(execution.client, types);
  return state;
}

bool ReadPiece(const FileQueue::Turn& turn, duckdb::DataChunk& rows) {
  try {
    return turn.piece->Read(rows);
  } catch (const Error&) {
    throw;
  } catch (const std::exception& exception) {
    // These come from decoders that do not say which file they were given.
    const duckdb::ErrorData error(exception);
    if (error.Type() != duckdb::ExceptionType::INVALID) throw;
    throw Error(Code::kCorrupt, "cannot read {}: {}", *turn.path, error.RawMessage());
  }
}

// Leaves `thread.rows` empty only at the end of the scan.
void ReadRows(FileQueue& files, ThreadState& thread) {
  do {
    if (thread.execution.client.interrupted) throw duckdb::InterruptException();
    thread.rows.Reset();
    if (!thread.turn.piece) thread.turn = files.Next(thread.execution);
    if (!thread.turn.piece) return;
    if (!ReadPiece(thread.turn, thread.rows)) thread.turn.piece.reset();
  } while (thread.rows.size() == 0);
}

void Scan(ClientContext& /*context*/, duckdb::TableFunctionInput& input,
          duckdb::DataChunk& output) {
  auto& shared = input.global_state->Cast<SharedState>();
  auto& thread = input.local_state->Cast<ThreadState>();
  Guarded([&] { ReadRows(shared.files, thread); });
  if (thread.rows.size() == 0) return;
  for (size_t i = 0; i < shared.outputs.size(); ++i) {
    if (const std::optional<size_t> place = shared.outputs[i]) {
      output.data[i].Reference(thread.rows.data[*place]);
    } else {
      output.data[i].Reference(duckdb::Value(output.data[i].GetType()));
    }
  }
  output.SetCardinality(thread.rows.size());
}

// The optimiser compares and copies plans through these bytes, always within one transaction, in
// which a name stands for one version of one table.
void Serialize(duckdb::Serializer& out, duckdb::optional_ptr<FunctionData> data,
               const duckdb::TableFunction& /*function*/) {
  const auto& bound = data->Cast<BoundScan>();
  if (bound.entry == nullptr) throw duckdb::NotImplementedException("cannot copy %s", bound.name);
  out.WriteProperty(100, "catalog", bound.entry->catalog.GetName());
  out.WriteProperty(101, "namespace", bound.entry->schema.name);
  out.WriteProperty(102, "table", bound.entry->name);
  out.WriteProperty(103, "version", bound.source.table->Identity());
}

duckdb::unique_ptr<FunctionData> Deserialize(duckdb::Deserializer& in,
                                             duckdb::TableFunction& /*function*/) {
  auto& context = in.Get<ClientContext&>();
  const auto catalog = in.ReadProperty<std::string>(100, "catalog");
  const auto space = in.ReadProperty<std::string>(101, "namespace");
  const auto name = in.ReadProperty<std::string>(102, "table");
  const auto version = in.ReadProperty<std::string>(103, "version");
  duckdb::unique_ptr<FunctionData> data;
  duckdb::Catalog::GetEntry<duckdb::TableCatalogEntry>(context, catalog, space, name)
      .GetScanFunction(context, data);
  if (data->Cast<BoundScan>().source.table->Identity() != version) {
    throw duckdb::NotImplementedException("cannot copy a plan over another version of %s", name);
  }
  return data;
}

duckdb::unique_ptr<duckdb::NodeStatistics> EstimateRows(ClientContext& /*context*/,
                                                        const FunctionData* data) {
  const std::optional<int64_t> rows = data->Cast<BoundScan>().source.table->EstimateRows();
  if (!rows) return nullptr;
  return duckdb::make_uniq<duckdb::NodeStatistics>(static_cast<idx_t>(std::max<int64_t>(*rows, 0)));
}

void SetOrder(duckdb::unique_ptr<duckdb::RowGroupOrderOptions> options,
              duckdb::optional_ptr<FunctionData> data) {
  auto& bound = data->Cast<BoundScan>();
  const table::Field& field =
      bound.source.table->schema().fields.at(options->column_idx.GetPrimaryIndex());
  if (field.type.nested()) return;
  bound.order = {.column = options->column_idx.GetPrimaryIndex(),
                 .descending = options->order_by == duckdb::OrderByStatistics::MAX};
}

Details DescribePlan(duckdb::TableFunctionToStringInput& input) {
  Details details;
  details["Table"] = input.bind_data->Cast<BoundScan>().name;
  return details;
}

Details DescribeRun(duckdb::TableFunctionDynamicToStringInput& input) {
  Details details;
  details["Files Read"] =
      std::to_string(input.global_state->Cast<SharedState>().files.files_read());
  return details;
}

duckdb::unique_ptr<FunctionData> RefuseCall(ClientContext& /*context*/,
                                            duckdb::TableFunctionBindInput& /*input*/,
                                            duckdb::vector<duckdb::LogicalType>& /*types*/,
                                            duckdb::vector<std::string>& /*names*/) {
  throw duckdb::BinderException("lake_scan cannot be called; name the table in FROM instead");
}

}  // namespace

duckdb::TableFunction TableScanFunction() {
  duckdb::TableFunction function("lake_scan", {}, Scan, RefuseCall, StartScan, StartThread);
  function.projection_pushdown = true;
  function.filter_pushdown = true;
  function.filter_prune = true;
  function.pushdown_expression = [](ClientContext&, const duckdb::LogicalGet&,
                                    duckdb::Expression& filter) { return NeverFails(filter); };
  function.serialize = Serialize;
  function.deserialize = Deserialize;
  function.cardinality = EstimateRows;
  function.set_scan_order = SetOrder;
  function.to_string = DescribePlan;
  function.dynamic_to_string = DescribeRun;
  function.get_bind_info = [](duckdb::optional_ptr<FunctionData> data) {
    duckdb::TableCatalogEntry* entry = data->Cast<BoundScan>().entry;
    return entry == nullptr ? duckdb::BindInfo(duckdb::ScanType::EXTERNAL)
                            : duckdb::BindInfo(*entry);
  };
  function.get_virtual_columns = [](ClientContext&, duckdb::optional_ptr<FunctionData> data) {
    return VirtualColumns(*data->Cast<BoundScan>().source.table);
  };
  function.get_partition_data = [](ClientContext&, duckdb::TableFunctionGetPartitionInput& input) {
    return duckdb::OperatorPartitionData(input.local_state->Cast<ThreadState>().turn.number);
  };
  function.table_scan_progress = [](ClientContext&, const FunctionData*,
                                    const duckdb::GlobalTableFunctionState* shared) {
    return 100 * shared->Cast<SharedState>().files.progress();
  };
  return function;
}

void RegisterTableScan(duckdb::DatabaseInstance& database) {
  duckdb::ExtensionLoader(database, "lake").RegisterFunction(TableScanFunction());
}

duckdb::unique_ptr<FunctionData> BindTableScan(ClientContext& /*context*/, const storage::Env& env,
                                               std::string name, StoredTable source,
                                               duckdb::TableCatalogEntry* entry) {
  return duckdb::make_uniq<BoundScan>(env, std::move(name), std::move(source), entry);
}

duckdb::virtual_column_map_t VirtualColumns(const table::Table& /*table*/) {
  return {{duckdb::COLUMN_IDENTIFIER_EMPTY, {"", duckdb::LogicalType::BOOLEAN}}};
}

duckdb::unique_ptr<FunctionData> BoundScan::Copy() const {
  return duckdb::make_uniq<BoundScan>(*this);
}

bool BoundScan::Equals(const FunctionData& other) const {
  return source.table == other.Cast<BoundScan>().source.table;
}

}  // namespace tarn::engine
