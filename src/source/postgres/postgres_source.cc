#include "source/postgres/postgres_source.h"

#include <algorithm>
#include <utility>

#include "source/postgres/describe.h"
#include "source/postgres/fingerprint.h"
#include "source/postgres/log_identity.h"
#include "source/postgres/partitions.h"
#include "source/postgres/prerequisites.h"
#include "source/postgres/publication.h"
#include "source/postgres/slot.h"
#include "source/postgres/snapshot.h"
#include "source/postgres/stream.h"

namespace tarn::source::postgres {
namespace {

constexpr const char* kDefaultSchema = "public";

Scope ScopeOf(const Selection& selection, const std::string& own_publication) {
  const bool borrowed = !selection.publication.empty();
  return {.patterns = Patterns(selection.patterns, kDefaultSchema, selection.rules),
          .publication = borrowed ? selection.publication : own_publication,
          .borrowed = borrowed,
          .only_published = borrowed && selection.patterns.empty()};
}

class PostgresSource final : public Source {
 public:
  PostgresSource(const Address& address, std::string name, const Selection& selection,
                 arrow::MemoryPool* pool, const std::stop_token& stop, BinarySwitch binary)
      : address_(address),
        name_(std::move(name)),
        scope_(ScopeOf(selection, name_)),
        types_(selection.types),
        pool_(pool),
        stop_(stop),
        control_(address, Connection::Kind::kSql, stop),
        binary_(std::move(binary)) {
    Lock();
  }

  std::string FindGap(const Bookmark& bookmark) override {
    Connection replication = ConnectForLog();
    const LogIdentity log = IdentifyLog(replication);
    const std::optional<SlotState> slot = AwaitFreeSlot(control_, name_);
    if (!slot) return "its replication slot is gone";
    if (slot->lost) return "the server gave up WAL that its replication slot needed";
    if (!Continues(replication, log, LogIdentity::Parse(bookmark.log), bookmark.position)) {
      return "the server, its timeline or the publication is another one";
    }
    if (slot->confirmed > bookmark.position) return "its replication slot was moved or made again";
    if (Head() < bookmark.position) return "the server went back to an earlier state";
    return "";
  }

  Bookmark Continue(const Bookmark& bookmark) override {
    Connection replication = ConnectForLog();
    if (HasFailoverSlots() && !FindSlot(control_, name_).value_or(SlotState()).failover) {
      replication.Query(Format("ALTER_REPLICATION_SLOT {} (FAILOVER true)", name_));
    }
    return {IdentifyLog(replication).ToString(), bookmark.position};
  }

  Bookmark CreateLog() override {
    Connection replication = ConnectForLog();
    DropLog();
    // Decoding looks the publication up as of each change, so it must be older than the slot.
    if (!scope_.borrowed) {
      publication_.Create(DescribeTables(CatalogImage::Read(control_, scope_), types_));
    }
    const Rows slot = control_.Query(
        Format("SELECT lsn FROM pg_create_logical_replication_slot('{}', 'pgoutput'{})", name_,
               HasFailoverSlots() ? ", failover => true" : ""),
        kAwaitingTransactions);
    return {IdentifyLog(replication).ToString(), slot.Lsn(0, 0)};
  }

  void DropLog() override {
    if (AwaitFreeSlot(control_, name_)) {
      control_.Query(Format("SELECT pg_drop_replication_slot('{}')", name_));
    }
    publication_.Drop();
  }

  Position Head() override {
    const Rows rows =
        control_.Query("SELECT pg_current_wal_insert_lsn(), pg_current_wal_flush_lsn()");
    // Only flushed log is sent. An empty transaction's commit brings on a flush past this point.
    if (rows.Lsn(0, 0) > rows.Lsn(0, 1)) control_.Query("SELECT txid_current()");
    return rows.Lsn(0, 0);
  }

  std::string ToString(Position position) const override { return FormatLsn(position); }

  Description Describe() override {
    const CatalogImage image = CatalogImage::Read(control_, scope_);
    const Rows rows = control_.Query(
        "SELECT pg_current_wal_flush_lsn(), (extract(epoch FROM now()) * 1e6)::bigint");
    if (FindPublicationId(control_, scope_.publication) != publication_id_) {
      throw Error(Code::kConflict, "publication {} was dropped or altered", scope_.publication);
    }
    publication_.Observe(image);
    return {.tables = DescribeTables(image, types_),
            .head = rows.Lsn(0, 0),
            .time = Instant(Duration(rows.Integer(0, 1))),
            .retention = MeasureSlot(control_, name_)};
  }

  Drift Compare(const std::string& fingerprint, const TableInfo& now) override {
    const Relation& relation = Relation::Of(now);
    return CompareFingerprints(fingerprint, relation, [&](Oid leaf) {
      return (relation.members.contains(relation.id) &&
              WasAlwaysPartitionOf(control_, leaf, relation.id)) ||
             IsEmpty(control_, leaf);
    });
  }

  Renames FindRenames(const std::string& fingerprint, const TableInfo& now) const override {
    return postgres::FindRenames(fingerprint, Relation::Of(now));
  }

  bool WasPartOf(const std::string& fingerprint, const TableInfo& table) const override {
    return HasLeafOf(fingerprint, Relation::Of(table));
  }

  bool Publish(const std::vector<TableInfoPtr>& tables) override {
    return !scope_.borrowed && publication_.Publish(tables);
  }

  Snapshot OpenSnapshot(const SnapshotRequest& request, const std::stop_token& stop) override {
    return postgres::OpenSnapshot(address_, request.readers, pool_, stop);
  }

  std::unique_ptr<ChangeStream> OpenStream(const Bookmark& from,
                                           const StreamOptions& options) override {
    if (control_.version() < 140000) *binary_ = false;
    PgoutputDecoder decoder(
        from.position, pool_, [this](Oid leaf) { return FindAncestors(control_, leaf); },
        [this](const Relation& known) { return LookAgain(known); });
    return postgres::OpenStream(address_, {name_, scope_.publication, false, options}, binary_,
                                std::move(decoder), stop_);
  }

 private:
  bool HasFailoverSlots() const { return control_.version() >= 170000; }

  // As PgoutputDecoder::ShapeLookup.
  std::optional<Reshape> LookAgain(const Relation& known) {
    TableInfoPtr now = DescribeAgain(CatalogImage::Read(control_, scope_), types_, known);
    if (!now || !now->problem.empty()) return std::nullopt;
    now = WithPast(known.fingerprint, now, Position{}, Head());
    Drift drift = Compare(known.fingerprint, *now);
    if (drift.kind == Drift::Kind::kRows) return std::nullopt;
    if (*binary_ && !Relation::Of(*now).binary()) {
      *binary_ = false;
      throw Error(Code::kUnavailable, "{} has gained a type that is read only as text", known.name);
    }
    return Reshape{now, std::move(drift.origins), drift.reason};
  }

  // A runner that was killed holds the lock until the server notices.
  void Lock() {
    try {
      control_.Query(
          Format("SET LOCAL lock_timeout = '2s'; SELECT pg_advisory_lock("
                 "('x' || left(md5('{}'), 16))::bit(64)::bigint)",
                 name_));
    } catch (const Error& error) {
      if (error.code() != Code::kConflict) throw;
      throw Error(Code::kUnavailable,
                  "another runner of this mirror is connected to {}; if it uses a copy of this "
                  "lake's folder, stop one of the two",
                  address_.Display());
    }
  }

  Connection ConnectForLog() {
    std::vector<std::string> problems = CheckServer(control_).problems();
    if (problems.empty() && scope_.borrowed) {
      problems = {CheckBorrowed(control_, scope_.publication)};
    }
    if (!problems.empty() && !problems.front().empty()) {
      throw Error(Code::kInvalid, "{}: {}", address_.Display(), problems.front());
    }
    return {address_, Connection::Kind::kReplication, stop_};
  }

  LogIdentity IdentifyLog(Connection& replication) {
    const Rows system = replication.Query("IDENTIFY_SYSTEM");
    const Rows own =
        control_.Query("SELECT oid FROM pg_database WHERE datname = current_database()");
    publication_id_ = FindPublicationId(control_, scope_.publication);
    return {system.Text(0, 0), system.Integer(0, 1), own.Text(0, 0), publication_id_};
  }

  const Address address_;
  const std::string name_;
  const Scope scope_;
  const TypeOptions types_;
  arrow::MemoryPool* const pool_;
  const std::stop_token stop_;
  Connection control_;
  Publication publication_{control_, name_};
  std::string publication_id_;
  const BinarySwitch binary_;
};

class PostgresConnector final : public Connector {
 public:
  explicit PostgresConnector(const std::string& url) : address_(url) {}

  std::string Display() const override { return address_.Display(); }
  std::string database() const override { return address_.database(); }
  std::string default_schema() const override { return kDefaultSchema; }

  Inspection Inspect(const Selection& selection) const override {
    const Scope scope = ScopeOf(selection, "");
    Connection connection(address_, Connection::Kind::kSql, {});
    Inspection result{.prerequisites = CheckServer(connection)};
    if (connection.version() < 110000) return result;
    CheckRoom(connection, !scope.borrowed, result.prerequisites);
    if (scope.borrowed) {
      const std::string problem = CheckBorrowed(connection, scope.publication);
      result.prerequisites.Need("The publication carries every change", problem.empty(), problem);
    }
    if (result.prerequisites.problems().empty()) {
      Connection(address_, Connection::Kind::kReplication, {}).Query("IDENTIFY_SYSTEM");
    }
    result.tables = DescribeTables(CatalogImage::Read(connection, scope), selection.types);
    return result;
  }

  std::optional<Retention> Measure(const std::string& log_name,
                                   const std::stop_token& stop) const override {
    Connection connection(address_, Connection::Kind::kSql, stop);
    return MeasureSlot(connection, log_name);
  }

  std::unique_ptr<Source> Connect(const std::string& log_name, const Selection& selection,
                                  arrow::MemoryPool* pool,
                                  const std::stop_token& stop) const override {
    return std::make_unique<PostgresSource>(address_, log_name, selection, pool, stop, binary_);
  }

 private:
  Address address_;
  BinarySwitch binary_ = std::make_shared<bool>(true);
};

}  // namespace

std::unique_ptr<Connector> MakeConnector(const std::string& url) {
  return std::make_unique<PostgresConnector>(url);
}

}  // namespace tarn::source::postgres
