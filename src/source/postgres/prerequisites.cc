#include "source/postgres/prerequisites.h"

#include "source/postgres/publication.h"

namespace tarn::source::postgres {
namespace {

// The mirror's own, and a temporary one for a copy's snapshot or a backlog.
constexpr int64_t kSlotsNeeded = 2;

}  // namespace

Prerequisites CheckServer(Connection& connection) {
  Prerequisites found;
  found.Need("The server is PostgreSQL 11 or later", connection.version() >= 110000,
             "the server is older than PostgreSQL 11; upgrade it");
  if (!found.problems().empty()) return found;
  const Rows rows = connection.Query(R"(
    SELECT current_setting('wal_level'), pg_is_in_recovery(), current_user,
           rolsuper OR rolreplication OR EXISTS (
             SELECT FROM pg_roles r WHERE r.rolname = 'rds_replication' AND pg_has_role(r.oid, 'USAGE')),
           regexp_split_to_array(lower(current_setting('synchronous_standby_names')), '[\s,"()]+')
             && ARRAY['*', nullif(lower(current_setting('application_name')), '')]
    FROM pg_roles WHERE rolname = current_user)");
  found.Need("The server logs each changed row", rows.Text(0, 0) == "logical",
             Format("wal_level is '{}' and must be 'logical'; run ALTER SYSTEM SET wal_level = "
                    "logical and restart the server (on RDS and Aurora: set "
                    "rds.logical_replication = 1 in the parameter group and reboot)",
                    rows.Text(0, 0)));
  found.Need("It is the primary server", !rows.Boolean(0, 1),
             "the server is a standby; connect to its primary");
  found.Need(
      "The application's commits will not wait for Tarn", !rows.Boolean(0, 4),
      "synchronous_standby_names would make Tarn a synchronous standby, and the "
      "application's commits would wait for the lake's; list the real standbys there by name");
  found.Need("The user may read the log of changes", rows.Boolean(0, 3),
             Format("user {0} lacks the replication privilege; run ALTER ROLE {0} WITH REPLICATION "
                    "(on RDS and Aurora: GRANT rds_replication TO {0})",
                    QuoteName(rows.Text(0, 2))));
  return found;
}

void CheckRoom(Connection& connection, bool makes_publication, Prerequisites& found) {
  const Rows rows = connection.Query(R"(
    SELECT current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots),
           current_setting('max_wal_senders')::int - (SELECT count(*) FROM pg_stat_replication),
           has_database_privilege(current_database(), 'CREATE'), current_database(), current_user)");
  const auto need = [&](int column, const char* things, const char* setting, const char* other) {
    found.Need(Format("The server has {} to spare", things),
               rows.Integer(0, column) >= kSlotsNeeded,
               Format("a mirror needs {} free {} and the server has {}; raise {} (on RDS: in the "
                      "parameter group) and restart the server{}",
                      kSlotsNeeded, things, rows.Integer(0, column), setting, other));
  };
  need(0, "replication slots", "max_replication_slots", ", or drop a slot that is not in use");
  need(1, "WAL senders", "max_wal_senders", "");
  if (!makes_publication) return;
  found.Need("The user may choose which tables are logged", rows.Boolean(0, 2),
             Format("user {0} lacks the privilege to create a publication; run GRANT CREATE ON "
                    "DATABASE {1} TO {0}, or have an administrator make one and name it with --set "
                    "publication=NAME",
                    QuoteName(rows.Text(0, 4)), QuoteName(rows.Text(0, 3))));
}

std::string CheckBorrowed(Connection& connection, const std::string& publication) {
  if (!FindPublicationId(connection, publication).empty()) return "";
  const bool exists =
      connection.Query("SELECT FROM pg_publication WHERE pubname = " + QuoteText(publication))
          .size() > 0;
  if (!exists) {
    return Format(
        "the database has no publication {0}; have an administrator run CREATE PUBLICATION {0} "
        "FOR TABLE ...",
        QuoteName(publication));
  }
  return Format(
      "publication {0} must carry every kind of change, for each partition by itself; run ALTER "
      "PUBLICATION {0} SET (publish = 'insert, update, delete, truncate'{1})",
      QuoteName(publication),
      connection.version() >= 130000 ? ", publish_via_partition_root = false" : "");
}

}  // namespace tarn::source::postgres
