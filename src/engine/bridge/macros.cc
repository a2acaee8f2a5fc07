#include "engine/bridge/macros.h"

#include <array>
#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/duck_schema_entry.hpp>
#include <duckdb/catalog/catalog_entry/scalar_macro_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_macro_catalog_entry.hpp>
#include <duckdb/catalog/default/default_functions.hpp>
#include <duckdb/catalog/default/default_table_functions.hpp>
#include <string>
#include <vector>

#include "base/text.h"

namespace tarn::engine {
namespace {

using duckdb::StringUtil;

struct Macro {
  const char* name;
  size_t arity;  // Its parameters are x, y and z.
  // `@name` stands for one of kPhrases.
  const char* body;
};

// A test of typeof() is settled when the query is planned, so only one branch remains.
constexpr auto kPhrases = std::to_array<std::pair<const char*, const char*>>({
    {"@time", "CAST(x AS TIMESTAMP)"},
    {"@date", "CAST(x AS DATE)"},
    {"@seconds", "CAST(to_timestamp(CAST(x AS DOUBLE)) AS TIMESTAMP)"},
    {"@is_number", "regexp_matches(typeof(x), 'INT$|INTEGER|DECIMAL|DOUBLE|FLOAT')"},
    {"@is_float", "typeof(x) IN ('DOUBLE', 'FLOAT')"},
    {"@is_decimal", "starts_with(typeof(x), 'DECIMAL')"},
});

// clang-format off
constexpr auto kMacros = std::to_array<Macro>({
    // ClickHouse's.
    {"todate", 1, "CASE WHEN NOT @is_number THEN @date WHEN CAST(x AS DOUBLE) < 65536"
                  " THEN DATE '1970-01-01' + CAST(x AS INTEGER) ELSE CAST(@seconds AS DATE) END"},
    {"todatetime", 1, "date_trunc('second', CASE WHEN @is_number THEN @seconds ELSE @time END)"},
    {"todatetime64", 2, "make_timestamp(epoch_us(CASE WHEN @is_number THEN @seconds ELSE @time END)"
                        " // CAST(10 ** greatest(6 - y, 0) AS BIGINT)"
                        " * CAST(10 ** greatest(6 - y, 0) AS BIGINT))"},
    {"tounixtimestamp", 1, "CAST(floor(epoch(CAST(x AS TIMESTAMPTZ))) AS BIGINT)"},
    {"fromunixtimestamp", 1, "@seconds"},
    {"toyyyymm", 1, "year(x) * 100 + month(x)"},
    {"toyyyymmdd", 1, "year(x) * 10000 + month(x) * 100 + day(x)"},
    {"toyear", 1, "year(x)"},
    {"toquarter", 1, "quarter(x)"},
    {"tomonth", 1, "month(x)"},
    {"todayofyear", 1, "dayofyear(x)"},
    {"todayofmonth", 1, "day(x)"},
    {"todayofweek", 1, "isodow(x)"},
    {"tohour", 1, "hour(x)"},
    {"tominute", 1, "minute(x)"},
    {"tosecond", 1, "second(x)"},
    {"tostartofminute", 1, "date_trunc('minute', x)"},
    {"tostartoffiveminutes", 1, "time_bucket(INTERVAL 5 MINUTE, x)"},
    {"tostartoftenminutes", 1, "time_bucket(INTERVAL 10 MINUTE, x)"},
    {"tostartoffifteenminutes", 1, "time_bucket(INTERVAL 15 MINUTE, x)"},
    {"tostartofhour", 1, "date_trunc('hour', x)"},
    {"tostartofday", 1, "date_trunc('day', x)"},
    {"tostartofweek", 1, "@date - CAST(dayofweek(x) AS INTEGER)"},
    {"tomonday", 1, "CAST(date_trunc('week', x) AS DATE)"},
    {"tostartofmonth", 1, "CAST(date_trunc('month', x) AS DATE)"},
    {"tostartofquarter", 1, "CAST(date_trunc('quarter', x) AS DATE)"},
    {"tostartofyear", 1, "CAST(date_trunc('year', x) AS DATE)"},
    {"yesterday", 0, "today() - 1"},
    {"tostring", 1, "CASE WHEN @is_float THEN regexp_replace(CAST(x AS VARCHAR), '\\.0$', '')"
                    " WHEN @is_decimal THEN regexp_replace(CAST(x AS VARCHAR), '\\.0*$|(\\.\\d*?)0+$', '\\1')"
                    " ELSE CAST(x AS VARCHAR) END"},
    {"tofloat32", 1, "CAST(x AS FLOAT)"},
    {"tofloat64", 1, "CAST(x AS DOUBLE)"},
    {"tofloat64ornull", 1, "TRY_CAST(x AS DOUBLE)"},
    {"touuid", 1, "CAST(x AS UUID)"},
    {"sumif", 2, "coalesce(sum(x) FILTER (WHERE y), 0)"},
    {"avgif", 2, "avg(x) FILTER (WHERE y)"},
    {"minif", 2, "min(x) FILTER (WHERE y)"},
    {"maxif", 2, "max(x) FILTER (WHERE y)"},
    {"uniq", 1, "count(DISTINCT x)"},
    {"uniqif", 2, "count(DISTINCT x) FILTER (WHERE y)"},
    {"uniqexact", 1, "count(DISTINCT x)"},
    {"uniqexact", 2, "count(DISTINCT (x, y)) FILTER (WHERE x IS NOT NULL AND y IS NOT NULL)"},
    {"uniqexactif", 2, "count(DISTINCT x) FILTER (WHERE y)"},
    {"grouparray", 1, "coalesce(list(x) FILTER (WHERE x IS NOT NULL), [])"},
    {"groupuniqarray", 1, "coalesce(list(DISTINCT x) FILTER (WHERE x IS NOT NULL), [])"},
    {"has", 2, "list_position(x, y) IS NOT NULL"},
    {"indexof", 2, "coalesce(list_position(x, y), 0)"},
    {"empty", 1, "len(x) = 0"},
    {"notempty", 1, "len(x) > 0"},
    {"arrayjoin", 1, "unnest(x)"},
    {"arraystringconcat", 2, "array_to_string(x, y)"},
    {"splitbychar", 2, "string_split(y, x)"},
    {"replaceall", 3, "replace(x, y, z)"},
    {"lengthutf8", 1, "length(x)"},
    // Both's.
    {"startswith", 2, "starts_with(x, y)"},
    {"endswith", 2, "ends_with(x, y)"},
    {"isnull", 1, "x IS NULL"},
    {"isnotnull", 1, "x IS NOT NULL"},
    // Spark's.
    {"nvl", 2, "coalesce(x, y)"},
    {"nvl2", 3, "CASE WHEN x IS NOT NULL THEN y ELSE z END"},
    {"to_date", 1, "@date"},
    {"add_months", 2, "CAST(@date + to_months(y) AS DATE)"},
    {"unix_timestamp", 0, "CAST(floor(epoch(now())) AS BIGINT)"},
    {"unix_timestamp", 1, "CAST(floor(epoch(CAST(x AS TIMESTAMPTZ))) AS BIGINT)"},
    {"unix_micros", 1, "epoch_us(CAST(x AS TIMESTAMPTZ))"},
    {"from_unixtime", 1, "strftime(@seconds, '%Y-%m-%d %H:%M:%S')"},
    {"timestamp_seconds", 1, "to_timestamp(x)"},
    {"timestamp_millis", 1, "make_timestamptz(CAST(x AS BIGINT) * 1000)"},
    {"timestamp_micros", 1, "make_timestamptz(CAST(x AS BIGINT))"},
    {"collect_list", 1, "coalesce(list(x) FILTER (WHERE x IS NOT NULL), [])"},
    {"collect_set", 1, "coalesce(list(DISTINCT x) FILTER (WHERE x IS NOT NULL), [])"},
    {"explode", 1, "unnest(x)"},
    {"size", 1, "len(x)"},
    {"array_size", 1, "len(x)"},
    {"array_join", 2, "array_to_string(x, y)"},
    {"sort_array", 1, "list_sort(x, 'ASC', 'NULLS FIRST')"},
    {"map_from_arrays", 2, "map(x, y)"},
    {"locate", 2, "instr(y, x)"},
    {"pmod", 2, "CASE WHEN x % y < 0 THEN (x % y + y) % y ELSE x % y END"},
    {"get_json_object", 2, "json_extract_string(x, y)"},
    {"string", 1, "CAST(x AS VARCHAR)"},
    {"double", 1, "CAST(x AS DOUBLE)"},
});
// clang-format on

struct Definition {
  std::string name;
  size_t arity = 0;
  std::string body;
};

std::vector<Definition> Definitions() {
  std::vector<Definition> all;
  for (const Macro& macro : kMacros) all.push_back({macro.name, macro.arity, macro.body});
  // ClickHouse drops a number's fraction and refuses one in text. DuckDB's cast would round both.
  for (const auto& [name, type] :
       std::initializer_list<std::pair<std::string, std::string>>{{"int8", "TINYINT"},
                                                                  {"int16", "SMALLINT"},
                                                                  {"int32", "INTEGER"},
                                                                  {"int64", "BIGINT"},
                                                                  {"uint8", "UTINYINT"},
                                                                  {"uint16", "USMALLINT"},
                                                                  {"uint32", "UINTEGER"},
                                                                  {"uint64", "UBIGINT"}}) {
    all.push_back(
        {"to" + name, 1,
         StringUtil::Replace(
             "CASE WHEN @is_float THEN CAST(trunc(CAST(x AS DOUBLE)) AS #)"
             " WHEN @is_decimal THEN CAST(trunc(CAST(x AS DECIMAL(38, 18))) AS #)"
             " WHEN starts_with(typeof(x), 'TIMESTAMP') THEN CAST(tounixtimestamp(x) AS #)"
             " WHEN typeof(x) = 'VARCHAR' AND NOT regexp_full_match(CAST(x AS VARCHAR), "
             "'[+-]?\\d+')"
             " THEN error('the text \"' || CAST(x AS VARCHAR) || '\" is no whole number')"
             " ELSE CAST(x AS #) END",
             "#", type)});
    const std::string parse =
        "CASE WHEN regexp_full_match(x, '[+-]?\\d+') THEN TRY_CAST(x AS " + type + ") END";
    all.push_back({"to" + name + "ornull", 1, parse});
    all.push_back(
        {"to" + name + "orzero", 1, "CASE WHEN x IS NOT NULL THEN coalesce(" + parse + ", 0) END"});
  }
  return all;
}

duckdb::unique_ptr<duckdb::CreateMacroInfo> ParseMacro(const Definition& definition) {
  std::string body = definition.body;
  for (const auto& [phrase, text] : kPhrases) body = StringUtil::Replace(body, phrase, text);
  duckdb::DefaultMacro macro{
      DEFAULT_SCHEMA, definition.name.c_str(), {"x", "y", "z"}, {}, body.c_str()};
  macro.parameters[definition.arity] = nullptr;
  return duckdb::DefaultFunctionGenerator::CreateInternalMacroInfo(macro);
}

// DuckDB asks this for a function that its catalog lacks.
class Generator : public duckdb::DefaultFunctionGenerator {
 public:
  using DefaultFunctionGenerator::DefaultFunctionGenerator;

  duckdb::unique_ptr<duckdb::CatalogEntry> CreateDefaultEntry(duckdb::ClientContext& context,
                                                              const std::string& name) override {
    if (auto own = DefaultFunctionGenerator::CreateDefaultEntry(context, name)) return own;
    const std::string lower = ToLower(name);
    duckdb::unique_ptr<duckdb::CreateMacroInfo> info;
    for (const Definition& definition : definitions_) {
      if (definition.name != lower) continue;
      auto overload = ParseMacro(definition);
      if (info) {
        info->macros.push_back(std::move(overload->macros[0]));
      } else {
        info = std::move(overload);
      }
    }
    if (!info) return nullptr;
    return duckdb::make_uniq_base<duckdb::CatalogEntry, duckdb::ScalarMacroCatalogEntry>(
        catalog, schema, *info);
  }

  duckdb::vector<std::string> GetDefaultEntries() override {
    duckdb::vector<std::string> names = DefaultFunctionGenerator::GetDefaultEntries();
    for (const Definition& definition : definitions_) names.push_back(definition.name);
    return names;
  }

 private:
  const std::vector<Definition> definitions_ = Definitions();
};

// ClickHouse's numbers(count) and numbers(first, count).
class TableGenerator : public duckdb::DefaultTableFunctionGenerator {
 public:
  using DefaultTableFunctionGenerator::DefaultTableFunctionGenerator;

  duckdb::unique_ptr<duckdb::CatalogEntry> CreateDefaultEntry(duckdb::ClientContext& context,
                                                              const std::string& name) override {
    if (ToLower(name) != "numbers")
      return DefaultTableFunctionGenerator::CreateDefaultEntry(context, name);
    auto info = CreateTableMacroInfo({DEFAULT_SCHEMA,
                                      "numbers",
                                      {"x"},
                                      {},
                                      "SELECT range AS number FROM range(CAST(x AS BIGINT))"});
    auto two = CreateTableMacroInfo(
        {DEFAULT_SCHEMA,
         "numbers",
         {"x", "y"},
         {},
         "SELECT range AS number FROM range(CAST(x AS BIGINT), CAST(x + y AS BIGINT))"});
    info->macros.push_back(std::move(two->macros[0]));
    return duckdb::make_uniq_base<duckdb::CatalogEntry, duckdb::TableMacroCatalogEntry>(
        catalog, schema, *info);
  }
};

}  // namespace

void AddMacros(duckdb::ClientContext& context) {
  duckdb::Catalog& catalog = duckdb::Catalog::GetSystemCatalog(context);
  auto& schema = catalog.GetSchema(context, DEFAULT_SCHEMA).Cast<duckdb::DuckSchemaEntry>();
  schema.GetCatalogSet(duckdb::CatalogType::MACRO_ENTRY)
      .SetDefaultGenerator(duckdb::make_uniq<Generator>(catalog, schema));
  schema.GetCatalogSet(duckdb::CatalogType::TABLE_MACRO_ENTRY)
      .SetDefaultGenerator(duckdb::make_uniq<TableGenerator>(catalog, schema));
}

}  // namespace tarn::engine
