#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "source/patterns.h"
#include "source/postgres/connection.h"
#include "source/postgres/types.h"

namespace tarn::source::postgres {

struct AttributeRow {
  int16_t number = 0;
  std::string name;
  Oid type = 0;
  int32_t modifier = -1;
  std::string type_name;
  char generated = 0;       // 's' if stored, 'v' if virtual.
  std::string row_version;  // Changes whenever the column is altered.
  bool primary = false;     // In a primary key that is not deferrable.
  bool identity = false;    // In the index of REPLICA IDENTITY USING INDEX.
  std::string missing;      // The value of rows older than the column, as an array. Empty: NULL.
};

struct ClassRow {
  Oid id = 0;
  std::string schema;
  std::string name;
  char kind = 'r';
  bool logged = true;
  char replica_identity = 'd';
  Oid file = 0;
  Oid parent = 0;  // Of a partition.
  std::vector<Oid> partitions;
  bool readable = false;
  bool owned = false;
  bool row_security = false;  // It applies to this user.
  Oid membership = 0;         // The catalog row that puts it in the publication.
  bool filtered = false;      // The publication leaves some of its rows out.
  std::set<int16_t> listed;   // The columns that the publication is limited to, if it is.
  int16_t last_number = 0;    // Of any column that it has had.
  std::vector<AttributeRow> attributes;
  // If it is published without being listed: a text that changes when it may have left and
  // returned.
  std::string route;

  std::string sql_name() const { return QuoteName(schema) + '.' + QuoteName(name); }
};

// Which tables a mirror wants, and through which publication.
struct Scope {
  Patterns patterns;
  std::string publication;
  bool borrowed = false;        // An administrator keeps the publication.
  bool only_published = false;  // The tables that it lacks are not wanted.
};

// The part of the source's catalog that a mirror rests on, read at one instant and without taking
// a lock on any table.
struct CatalogImage {
  static CatalogImage Read(Connection& connection, const Scope& scope);

  int version = 0;
  std::string user;
  bool unchecked_text = false;
  bool sends_generated = false;     // The stored ones.
  std::string borrowed;             // The publication's name, if it is an administrator's.
  std::map<Oid, ClassRow> classes;  // Attributes only for `chosen` and their partitions.
  std::vector<Oid> chosen;          // Tables that match, unless an ancestor does too.
  std::optional<TypeCatalog> types;
};

}  // namespace tarn::source::postgres
