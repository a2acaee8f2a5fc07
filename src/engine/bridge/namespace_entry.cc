#include "engine/bridge/namespace_entry.h"

#include <duckdb/catalog/similar_catalog_entry.hpp>
#include <duckdb/parser/parsed_data/alter_info.hpp>
#include <duckdb/parser/parsed_data/create_function_info.hpp>
#include <duckdb/parser/parsed_data/create_schema_info.hpp>
#include <duckdb/parser/parsed_data/create_sequence_info.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/parsed_data/create_type_info.hpp>
#include <duckdb/parser/parsed_data/create_view_info.hpp>
#include <duckdb/parser/parsed_data/drop_info.hpp>
#include <duckdb/planner/parsed_data/bound_create_table_info.hpp>
#include <duckdb/planner/tableref/bound_at_clause.hpp>
#include <tuple>

#include "base/log.h"
#include "base/parallel.h"
#include "engine/bridge/errors.h"
#include "engine/bridge/table_entry.h"
#include "engine/bridge/view_entry.h"

namespace tarn::engine {
namespace {

using duckdb::CatalogTransaction;
using duckdb::CatalogType;
using duckdb::ClientContext;
using Entry = duckdb::optional_ptr<duckdb::CatalogEntry>;
using Visit = std::function<void(duckdb::CatalogEntry&)>;

bool IsRelation(CatalogType type) {
  return type == CatalogType::TABLE_ENTRY || type == CatalogType::VIEW_ENTRY;
}

AsOf ToAsOf(ClientContext& context, duckdb::optional_ptr<duckdb::BoundAtClause> clause) {
  if (!clause) return {};
  const duckdb::Value& value = clause->GetValue();
  const bool text = value.type().id() == duckdb::LogicalTypeId::VARCHAR;
  duckdb::Value cast;
  std::string ignored;
  const auto casts_to = [&](const duckdb::LogicalType& type) {
    return !value.IsNull() && value.TryCastAs(context, type, cast, &ignored);
  };
  if (duckdb::StringUtil::CIEquals(clause->Unit(), "version")) {
    if (text && !value.IsNull()) return duckdb::StringValue::Get(value);
    if (value.type().IsIntegral() && casts_to(duckdb::LogicalType::BIGINT)) {
      return cast.GetValue<int64_t>();
    }
    throw Error(Code::kInvalid,
                "{} is no version; give a snapshot's id, or a tag or branch in quotes",
                value.ToString());
  }
  if (casts_to(duckdb::LogicalType::TIMESTAMP_TZ)) {
    const duckdb::timestamp_t time(cast.GetValueUnsafe<int64_t>());
    if (duckdb::Timestamp::IsFinite(time)) return Instant(Duration(time.value));
  }
  throw Error(Code::kInvalid, "{} is no time to travel to; give one such as '2026-01-31 12:00:00'",
              value.ToString());
}

[[noreturn]] void RefuseKind(std::string_view kind, const std::string& name) {
  ThrowIntoBinder(Error(Code::kUnsupported,
                        "cannot create the {} {}: the lake holds only tables and views; CREATE "
                        "TEMP makes an object that lasts for this session",
                        kind, name));
}

class NamespaceEntry : public duckdb::SchemaCatalogEntry {
 public:
  NamespaceEntry(duckdb::Catalog& catalog, duckdb::CreateSchemaInfo& info, Statement& statement)
      : SchemaCatalogEntry(catalog, info), statement_(statement) {}

  Entry LookupEntry(CatalogTransaction transaction,
                    const duckdb::EntryLookupInfo& lookup) override {
    if (!IsRelation(lookup.GetCatalogType())) return nullptr;
    return GuardedBind([&] {
      const AsOf as_of = ToAsOf(transaction.GetContext(), lookup.GetAtClause());
      return Load(lookup.GetEntryName(), as_of, Use::kQuery);
    });
  }

  // Unlike DuckDB's own, this loads no table.
  duckdb::SimilarCatalogEntry GetSimilarEntry(CatalogTransaction,
                                              const duckdb::EntryLookupInfo& lookup) override {
    duckdb::SimilarCatalogEntry best;
    if (!IsRelation(lookup.GetCatalogType())) return best;
    for (const std::string& table : GuardedBind([&] { return Names(); })) {
      const double score = duckdb::StringUtil::SimilarityRating(table, lookup.GetEntryName());
      if (score <= best.score) continue;
      best.score = score;
      best.name = table;
    }
    return best;
  }

  void Scan(ClientContext&, CatalogType type, const Visit& visit) override { Scan(type, visit); }

  // As in DuckDB's own catalog, a list of tables has the views too.
  void Scan(CatalogType type, const Visit& visit) override {
    if (!IsRelation(type)) return;
    for (duckdb::CatalogEntry* entry : Guarded([&] { return List(type); })) {
      if (entry != nullptr) visit(*entry);
    }
  }

  Entry CreateTable(CatalogTransaction transaction, duckdb::BoundCreateTableInfo& info) override {
    const duckdb::CreateTableInfo& table = info.Base();
    if (!LookupEntry(transaction, {CatalogType::TABLE_ENTRY, table.table})) {
      RefuseDefinition("create", table.table);
    }
    if (table.on_conflict == duckdb::OnCreateConflict::IGNORE_ON_CONFLICT) return nullptr;
    ThrowIntoBinder(Error(Code::kExists, "{}.{} already exists", name, table.table));
  }
  Entry CreateView(CatalogTransaction, duckdb::CreateViewInfo& info) override {
    RefuseDefinition("create", info.view_name);
  }
  Entry CreateFunction(CatalogTransaction, duckdb::CreateFunctionInfo& info) override {
    RefuseKind("macro", info.name);
  }
  Entry CreateSequence(CatalogTransaction, duckdb::CreateSequenceInfo& info) override {
    RefuseKind("sequence", info.name);
  }
  Entry CreateType(CatalogTransaction, duckdb::CreateTypeInfo& info) override {
    RefuseKind("type", info.name);
  }
  Entry CreateIndex(CatalogTransaction, duckdb::CreateIndexInfo&,
                    duckdb::TableCatalogEntry& table) override {
    RefuseIndex(table);
  }
  Entry CreateTableFunction(CatalogTransaction, duckdb::CreateTableFunctionInfo&) override {
    throw duckdb::NotImplementedException("the lake holds no functions");
  }
  Entry CreateCopyFunction(CatalogTransaction, duckdb::CreateCopyFunctionInfo&) override {
    throw duckdb::NotImplementedException("the lake holds no functions");
  }
  Entry CreatePragmaFunction(CatalogTransaction, duckdb::CreatePragmaFunctionInfo&) override {
    throw duckdb::NotImplementedException("the lake holds no functions");
  }
  Entry CreateCollation(CatalogTransaction, duckdb::CreateCollationInfo&) override {
    throw duckdb::NotImplementedException("the lake holds no collations");
  }
  void DropEntry(ClientContext&, duckdb::DropInfo& info) override {
    RefuseDefinition("drop", info.name);
  }
  void Alter(CatalogTransaction, duckdb::AlterInfo& info) override {
    RefuseDefinition("alter", info.name);
  }

 private:
  enum class Use : uint8_t { kQuery, kList };

  std::vector<std::string> Names() const {
    std::vector<std::string> names = statement_.tables().ListTables(name);
    for (std::string& view : statement_.tables().ListViews(name)) names.push_back(std::move(view));
    return names;
  }

  // Null stands for one that could not be loaded.
  std::vector<duckdb::CatalogEntry*> List(CatalogType type) {
    const bool views = type == CatalogType::VIEW_ENTRY;
    std::vector<duckdb::CatalogEntry*> listed;
    if (statement_.names_only) {
      if (!views) return listed;
      for (const std::string& each : Names()) {
        listed.push_back(Keep({each, {}, Use::kList}, MakeBareEntry(*this, each)));
      }
      return listed;
    }
    const std::vector<std::string> names = views ? statement_.tables().ListViews(name) : Names();
    listed.resize(names.size());
    ParallelFor(names.size(), kIoThreads, [&](size_t i) { listed[i] = LoadOrWarn(names[i]); });
    return listed;
  }

  // One broken table must not hide the others from a listing.
  duckdb::CatalogEntry* LoadOrWarn(const std::string& table) {
    try {
      return Load(table, {}, Use::kList);
    } catch (const Error& error) {
      const Code code = error.code();
      if (code == Code::kUnavailable || code == Code::kCancelled || code == Code::kConflict) throw;
      log::Warning(Format("{}.{} is not listed: {}", name, table, error.what()));
      return nullptr;
    }
  }

  using Key = std::tuple<std::string, AsOf, Use>;

  duckdb::CatalogEntry* Load(const std::string& table, const AsOf& as_of, Use use) {
    const Key key(table, as_of, use);
    {
      const std::scoped_lock lock(mutex_);
      if (const auto known = entries_.find(key); known != entries_.end()) {
        return known->second.get();
      }
    }
    const std::optional<Relation> found = statement_.tables().Find(name, table, as_of);
    if (!found) return nullptr;
    if (const auto* view = std::get_if<View>(&*found)) {
      return Keep(key, MakeViewEntry(*this, table, *view, use == Use::kList));
    }
    return Keep(key, MakeTableEntry(*this, table, *found));
  }

  duckdb::CatalogEntry* Keep(const Key& key, std::unique_ptr<duckdb::CatalogEntry> entry) {
    const std::scoped_lock lock(mutex_);
    return entries_.try_emplace(key, std::move(entry)).first->second.get();
  }

  Statement& statement_;
  std::mutex mutex_;
  std::map<Key, std::unique_ptr<duckdb::CatalogEntry>> entries_;
};

}  // namespace

std::unique_ptr<duckdb::SchemaCatalogEntry> MakeNamespaceEntry(duckdb::Catalog& catalog,
                                                               Statement& statement,
                                                               const std::string& name) {
  duckdb::CreateSchemaInfo info;
  info.schema = name;
  return std::make_unique<NamespaceEntry>(catalog, info, statement);
}

void RefuseDefinition(std::string_view verb, const std::string& name) {
  ThrowIntoBinder(Error(Code::kUnsupported,
                        "cannot {} {} in this way; run a plain CREATE, ALTER or DROP statement of "
                        "its own, as the SQL reference shows",
                        verb, name));
}

}  // namespace tarn::engine
