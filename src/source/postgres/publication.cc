#include "source/postgres/publication.h"

#include <utility>

#include "source/postgres/relation.h"
#include "source/postgres/slot.h"

namespace tarn::source::postgres {

using namespace std::chrono_literals;

std::string FindPublicationId(Connection& connection, const std::string& name) {
  return connection
      .Query(Format("SELECT (SELECT oid FROM pg_publication p WHERE pubname = {} "
                    "AND pubinsert AND pubupdate AND pubdelete AND pubtruncate "
                    "AND to_json(p) ->> 'pubviaroot' IS DISTINCT FROM 'true')",
                    QuoteText(name)))
      .Text(0, 0);
}

Publication::Publication(Connection& connection, std::string name)
    : connection_(connection), name_(std::move(name)) {}

void Publication::Create(const std::vector<TableInfoPtr>& tables) {
  connection_.Query(
      Format("CREATE PUBLICATION {}{}", name_,
             connection_.version() >= 180000 ? " WITH (publish_generated_columns = stored)" : ""));
  members_.clear();
  Change(tables, false);
}

void Publication::Drop() { connection_.Query("DROP PUBLICATION IF EXISTS " + name_); }

void Publication::Observe(const CatalogImage& image) {
  members_.clear();
  for (const auto& [id, row] : image.classes) {
    if (row.membership != 0) members_[id] = row.sql_name();
  }
}

bool Publication::Change(const std::vector<TableInfoPtr>& tables, bool slot_exists) {
  std::map<Oid, std::string> wanted;
  for (const TableInfoPtr& table : tables) {
    if (!table->problem.empty()) continue;
    const Relation& relation = Relation::Of(*table);
    wanted.insert(relation.members.begin(), relation.members.end());
  }
  bool changed = false;
  for (const auto& [id, table] : members_) {
    if (wanted.contains(id)) continue;
    changed |= Try(id, Format("ALTER PUBLICATION {} DROP TABLE ONLY {}", name_, table));
  }
  // Without the fixes, a transaction that writes the table and is open across its addition makes
  // the decoder go on taking it for unpublished. A new slot outwaits such transactions. Otherwise
  // only a lock excludes them, and since that holds writers up it is waited for very briefly.
  const bool exclude_writers =
      slot_exists && (!HasDecodingFixes(connection_.version()) || connection_.version() < 140000);
  for (const auto& [id, table] : wanted) {
    if (members_.contains(id)) continue;
    std::string statements = Format("ALTER PUBLICATION {} ADD TABLE ONLY {}", name_, table);
    if (exclude_writers) {
      statements += Format("; SET LOCAL lock_timeout = 100; LOCK ONLY {} IN SHARE MODE", table);
    }
    changed |= Try(id, statements);
  }
  return changed;
}

// Waiting for ALTER PUBLICATION's lock blocks no query, but it does hold up the mirror. So only now
// and then does the wait outlast deadlock_timeout, after which an autovacuum gives way.
bool Publication::Try(Oid table, const std::string& statements) {
  const Duration now = SystemClock().Monotonic();
  const auto [entry, first] = locked_.try_emplace(table, Tries{.last_patient = now - 28s});
  Tries& tries = entry->second;
  if (!first && now - tries.last < 1s) return false;
  const bool patient = now - tries.last_patient >= 30s;
  try {
    connection_.Query(Format("SET LOCAL lock_timeout = {}; {}", patient ? 1500 : 20, statements));
    locked_.erase(entry);
    return true;
  } catch (const Error& error) {
    if (error.code() != Code::kConflict) throw;
    tries.last = now;
    if (patient) tries.last_patient = now;
    return false;
  }
}

}  // namespace tarn::source::postgres
