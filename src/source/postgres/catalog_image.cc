#include "source/postgres/catalog_image.h"

#include <algorithm>
#include <sstream>

namespace tarn::source::postgres {
namespace {

std::map<Oid, ClassRow> ReadClasses(Connection& connection, const std::string& publication) {
  const Rows rows = connection.Query(
      Format(R"(
    SELECT c.oid, n.nspname, c.relname, c.relkind, c.relpersistence = 'p', c.relreplident,
           c.relfilenode, i.inhparent,
           has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE'),
           pg_has_role(c.relowner, 'USAGE'), c.relrowsecurity AND row_security_active(c.oid), m.oid,
           c.relnatts, {}
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN pg_inherits i ON i.inhrelid = c.oid AND c.relispartition
    LEFT JOIN pg_publication_rel m
      ON m.prrelid = c.oid AND m.prpubid = (SELECT oid FROM pg_publication WHERE pubname = {})
    WHERE (c.relkind IN ('r', 'p') OR c.relkind = 'f' AND c.relispartition)
      AND c.relpersistence <> 't' AND n.nspname NOT IN ('pg_catalog', 'information_schema'))",
             connection.version() >= 150000 ? "m.prqual IS NOT NULL, m.prattrs" : "false, NULL",
             QuoteText(publication)));
  std::map<Oid, ClassRow> classes;
  for (int row = 0; row < rows.size(); ++row) {
    classes[rows.Id(row, 0)] = {.id = rows.Id(row, 0),
                                .schema = rows.Text(row, 1),
                                .name = rows.Text(row, 2),
                                .kind = rows.Text(row, 3).front(),
                                .logged = rows.Boolean(row, 4),
                                .replica_identity = rows.Text(row, 5).front(),
                                .file = rows.Id(row, 6),
                                .parent = rows.Id(row, 7),
                                .readable = rows.Boolean(row, 8),
                                .owned = rows.Boolean(row, 9),
                                .row_security = rows.Boolean(row, 10),
                                .membership = rows.Id(row, 11),
                                .filtered = rows.Boolean(row, 13),
                                .last_number = static_cast<int16_t>(rows.Integer(row, 12))};
    std::istringstream listed(rows.Text(row, 14));
    for (int16_t number = 0; listed >> number;) classes[rows.Id(row, 0)].listed.insert(number);
  }
  for (const auto& [id, row] : classes) {
    if (row.parent != 0) classes.at(row.parent).partitions.push_back(id);
  }
  return classes;
}

// An administrator's publication may also take a table in with its schema, with a table of which it
// is a partition, or with all others.
void ReadBorrowed(Connection& connection, CatalogImage& image) {
  const std::string name = QuoteText(image.borrowed);
  const Rows own = connection.Query(
      "SELECT oid, puballtables, to_json(p) ->> 'pubgencols' = 's' FROM pg_publication p "
      "WHERE pubname = " +
      name);
  if (own.size() == 0) return;
  image.sends_generated = own.Boolean(0, 2);
  std::map<std::string, Oid> schemas;
  if (image.version >= 150000) {
    const Rows rows =
        connection.Query(Format("SELECT nspname, m.oid FROM pg_publication_namespace m "
                                "JOIN pg_namespace n ON n.oid = pnnspid WHERE pnpubid = {}",
                                own.Id(0, 0)));
    for (int row = 0; row < rows.size(); ++row) schemas[rows.Text(row, 0)] = rows.Id(row, 1);
  }
  // SET UNLOGGED gives a new file. DETACH PARTITION and SET SCHEMA write these rows.
  const Rows rows = connection.Query(
      Format("SELECT inhrelid, xmin::text FROM pg_inherits UNION ALL SELECT objid, xmin::text "
             "FROM pg_depend WHERE classid = 'pg_class'::regclass "
             "AND refclassid = 'pg_namespace'::regclass AND {} ORDER BY 1, 2",
             !schemas.empty()));
  std::map<Oid, std::string> links;
  for (int row = 0; row < rows.size(); ++row) links[rows.Id(row, 0)] += ' ' + rows.Text(row, 1);
  for (auto& [id, row] : image.classes) {
    if (row.membership == 0) row.route = std::to_string(row.file);
  }
  for (auto& [id, row] : image.classes) {
    if (row.route.empty()) continue;
    if (own.Boolean(0, 1)) row.membership = own.Id(0, 0);
    for (Oid at = id; at != 0 && row.membership == 0; at = image.classes.at(at).parent) {
      const ClassRow& ancestor = image.classes.at(at);
      row.membership = ancestor.route.empty() ? ancestor.membership : 0;
      if (row.membership != 0) break;
      row.route += links[at];
      if (const auto schema = schemas.find(ancestor.schema); schema != schemas.end()) {
        row.membership = schema->second;
      }
    }
  }
}

bool AnyPartIsPublished(const CatalogImage& image, Oid table) {
  const ClassRow& row = image.classes.at(table);
  return row.membership != 0 ||
         std::ranges::any_of(row.partitions, [&](Oid id) { return AnyPartIsPublished(image, id); });
}

// Returns the types that the columns have.
std::set<Oid> ReadAttributes(Connection& connection, const std::set<Oid>& tables,
                             std::map<Oid, ClassRow>& classes) {
  const Rows rows = connection.Query(
      Format(R"(
    SELECT a.attrelid, a.attnum, a.attname, a.atttypid, a.atttypmod,
           format_type(a.atttypid, a.atttypmod), {}, a.xmin,
           a.attnum = ANY (p.indkey[0:p.indnkeyatts - 1]),
           a.attnum = ANY (r.indkey[0:r.indnkeyatts - 1]),
           CASE WHEN a.atthasmissing THEN a.attmissingval::text END
    FROM pg_attribute a
    LEFT JOIN pg_index p
      ON p.indrelid = a.attrelid AND p.indisprimary AND p.indimmediate AND p.indisvalid
    LEFT JOIN pg_index r ON r.indrelid = a.attrelid AND r.indisreplident AND r.indisvalid
    WHERE a.attrelid = ANY ({}) AND a.attnum > 0 AND NOT a.attisdropped
    ORDER BY 1, 2)",
             connection.version() >= 120000 ? "a.attgenerated" : "''", OidArray(tables)));
  std::set<Oid> types;
  for (int row = 0; row < rows.size(); ++row) {
    classes.at(rows.Id(row, 0))
        .attributes.push_back({.number = static_cast<int16_t>(rows.Integer(row, 1)),
                               .name = rows.Text(row, 2),
                               .type = rows.Id(row, 3),
                               .modifier = static_cast<int32_t>(rows.Integer(row, 4)),
                               .type_name = rows.Text(row, 5),
                               .generated = rows.Text(row, 6)[0],
                               .row_version = rows.Text(row, 7),
                               .primary = rows.Boolean(row, 8),
                               .identity = rows.Boolean(row, 9),
                               .missing = rows.Text(row, 10)});
    types.insert(rows.Id(row, 3));
  }
  return types;
}

}  // namespace

CatalogImage CatalogImage::Read(Connection& connection, const Scope& scope) {
  CatalogImage image{.version = connection.version(),
                     .unchecked_text = connection.unchecked_text(),
                     .sends_generated = connection.version() >= 180000,
                     .borrowed = scope.borrowed ? scope.publication : ""};
  image.user =
      connection.Query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT current_user").Text(0, 0);
  image.classes = ReadClasses(connection, scope.publication);
  if (scope.borrowed) ReadBorrowed(connection, image);
  std::set<Oid> wanted;
  for (const auto& [id, row] : image.classes) {
    Oid highest_match = 0;
    for (Oid at = id; at != 0; at = image.classes.at(at).parent) {
      const ClassRow& ancestor = image.classes.at(at);
      if (scope.patterns.Match(ancestor.schema, ancestor.name)) highest_match = at;
      if (scope.patterns.Rejects(ancestor.schema, ancestor.name)) highest_match = 0;
    }
    if (highest_match == 0 || (scope.only_published && !AnyPartIsPublished(image, highest_match))) {
      continue;
    }
    wanted.insert(id);
    if (highest_match == id) image.chosen.push_back(id);
  }
  image.types.emplace(connection, ReadAttributes(connection, wanted, image.classes));
  connection.Query("COMMIT");
  return image;
}

}  // namespace tarn::source::postgres
