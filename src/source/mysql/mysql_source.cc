#include "source/mysql/mysql_source.h"

#include <algorithm>
#include <utility>

#include "source/mysql/describe.h"
#include "source/mysql/prerequisites.h"
#include "source/mysql/presence.h"
#include "source/mysql/server.h"
#include "source/mysql/snapshot.h"
#include "source/mysql/stream.h"

namespace tarn::source::mysql {
namespace {

using namespace std::chrono_literals;

// The catalog is slow to read. The log tells of its changes, unless a session keeps them out.
constexpr Duration kCatalogLasts = 10s;

Patterns PatternsOf(const Address& address, const Selection& selection) {
  const bool whole_database = selection.patterns.empty() && !address.database.empty();
  return Patterns(whole_database ? std::vector{EveryTableOf(address.database)} : selection.patterns,
                  address.database, selection.rules);
}

// Positions mean something on one server only, and the host's name may come to lead to another.
Address PinnedTo(const Settings& settings, Address address) {
  address.server_uuid = settings["server_uuid"];
  return address;
}

class MySqlSource final : public Source {
 public:
  MySqlSource(const Address& address, const std::string& name, Selection selection,
              arrow::MemoryPool* pool, const std::stop_token& stop)
      : selection_(std::move(selection)),
        patterns_(PatternsOf(address, selection_)),
        stop_(stop),
        control_(address, stop),
        settings_(control_),
        replica_{PinnedTo(settings_, address), name},
        presence_(replica_.address, name, stop),
        charsets_(ReadCharsets(control_, address, stop)),
        around_{pool,
                *charsets_,
                selection_.types,
                cascades_,
                [this](const Statement& statement) { NoteDefinition(statement); },
                settings_.folds_names(),
                settings_.logs_cascades()} {}

  std::string FindGap(const Bookmark& bookmark) override {
    RequireSettings();
    if (!bookmark.log.starts_with(kServer)) return "its source was no MySQL server";
    const Place place = Place::Parse(bookmark.details);
    const FilePoint& point = place.point;
    const std::vector<FilePoint> files = ListFiles(control_);
    const auto file = std::ranges::find(files, point.file, &FilePoint::file);
    const bool same_server = bookmark.log == LogName();
    if (same_server && file != files.end()) {
      const bool same_file = point.offset <= file->offset &&
                             point.created == FetchCreationTime(replica_, point.file, stop_);
      return same_file ? "" : "the server's binary log was reset, or went back to an earlier state";
    }
    if (same_server && !point.file.empty() && NumberOf(point.file) >= NumberOf(files.at(0).file)) {
      return "the server's binary log was reset";
    }
    const std::string purged = "the server has purged binary log that the mirror needs";
    if (!place.gtids || !settings_.has_gtids()) {
      return same_server ? purged : "the server is another one, and there are no GTIDs to go by";
    }
    // A replica that was just promoted may have a little left to apply.
    if (control_.Value(Format("SELECT WAIT_FOR_EXECUTED_GTID_SET({}, 5)",
                              QuoteText(place.gtids->ToString()))) != "0") {
      return "the server lacks transactions that the lake has";
    }
    return place.gtids->Contains(GtidSet::Parse(control_.Value("SELECT @@global.gtid_purged")))
               ? ""
               : purged;
  }

  Bookmark Continue(const Bookmark& bookmark) override {
    Place place = Place::Parse(bookmark.details);
    const std::vector<FilePoint> files = ListFiles(control_);
    const bool moved = bookmark.log != LogName();
    if (moved) place.numbering = Numbering::After(bookmark.position, files.at(0).file);
    if (moved || std::ranges::count(files, place.point.file, &FilePoint::file) == 0)
      place.point = {};
    numbering_ = place.numbering;
    return {LogName(), bookmark.position, place.Encode()};
  }

  // The GTIDs may go a little beyond the point, but not beyond any snapshot that comes later.
  Bookmark CreateLog() override {
    RequireSettings();
    Place place{.point = ReadHead(control_)};
    place.point.created = FetchCreationTime(replica_, place.point.file, stop_);
    numbering_ = place.numbering = {.first_file = place.point.file};
    if (settings_.has_gtids()) {
      AwaitCommits(control_);
      place.gtids = GtidSet::Parse(control_.Value("SELECT @@global.gtid_executed"));
    }
    return {LogName(), numbering_.Of(place.point.file, place.point.offset), place.Encode()};
  }

  void DropLog() override {}

  Position Head() override {
    const FilePoint head = ReadHead(control_);
    return numbering_.Of(head.file, head.offset);
  }

  std::string ToString(Position position) const override { return numbering_.ToString(position); }

  Description Describe() override {
    presence_.Check();
    const Duration now = SystemClock().Monotonic();
    if (looks_due_ > 0 || now - read_at_ >= kCatalogLasts) {
      settings_ = Settings(control_);
      RequireSettings();
      AddCascades(control_, cascades_);
      const LogFilter filter(control_, settings_);
      tables_ =
          DescribeTables(control_, settings_, patterns_, selection_.types, cascades_, &filter);
      looks_due_ = std::max(looks_due_ - 1, 0);
      read_at_ = now;
    }
    Description description{.tables = tables_, .head = Head()};
    description.time = Instant(Duration(
        ToInteger(control_.Value("SELECT CAST(UNIX_TIMESTAMP(NOW(6)) * 1000000 AS SIGNED)"))));
    description.retention = {.limit_age = settings_.retention(), .pinned = false};
    if (around_.cascades_known_from == Position{}) around_.cascades_known_from = description.head;
    return description;
  }

  Drift Compare(const std::string& fingerprint, const TableInfo& now) override {
    if (fingerprint == now.fingerprint) return {};
    if (ShapeOf(fingerprint).name != Table::Of(now).shape.name) {
      return {Drift::Kind::kRows, "another table took its name"};
    }
    return {Drift::Kind::kRows, "its columns or its key changed"};
  }

  // Columns have no numbers. But a column keeps its place when renamed, and a new one comes last.
  Renames FindRenames(const std::string& fingerprint, const TableInfo& now) const override {
    if (fingerprint == now.fingerprint) return {};
    const std::vector<ShapeColumn> before = ShapeOf(fingerprint).columns;
    Renames renames;
    for (size_t i = 0; const ShapeColumn& column : Table::Of(now).shape.columns) {
      const ShapeColumn* old = i < before.size() ? &before[i++] : nullptr;
      if (old != nullptr && old->excluded && !column.excluded &&
          old->type.family == column.type.family &&
          std::ranges::count(before, column.name, &ShapeColumn::name) == 0) {
        renames[column.name] = old->name;
      }
    }
    return renames;
  }

  bool Publish(const std::vector<TableInfoPtr>& /*tables*/) override { return false; }

  Snapshot OpenSnapshot(const SnapshotRequest& request, const std::stop_token& stop) override {
    return mysql::OpenSnapshot(
        {replica_.address, numbering_, *charsets_, around_.pool, selection_.copy_lock}, request,
        stop);
  }

  std::unique_ptr<ChangeStream> OpenStream(const Bookmark& from,
                                           const StreamOptions& /*options*/) override {
    return mysql::OpenStream(replica_, around_, patterns_, from);
  }

 private:
  static constexpr const char* kServer = "mysql server ";

  std::string LogName() const { return kServer + settings_["server_uuid"]; }

  void RequireSettings() const {
    if (const auto problems = CheckSettings(settings_).problems(); !problems.empty()) {
      throw Error(Code::kInvalid, "{}: {}", replica_.address.Display(), problems.front());
    }
  }

  // A statement is logged just before the catalog shows it, so one look may come too early.
  void NoteDefinition(const Statement& statement) {
    looks_due_ = 2;
    if (statement.may_cascade) AddCascades(control_, cascades_);
  }

  const Selection selection_;
  const Patterns patterns_;
  const std::stop_token stop_;
  Connection control_;
  Settings settings_;
  const Replica replica_;
  Presence presence_;
  const std::unique_ptr<Charsets> charsets_;
  Cascades cascades_;
  Surroundings around_;
  Numbering numbering_;
  std::vector<TableInfoPtr> tables_;
  int looks_due_ = 1;
  Duration read_at_{};  // On the monotonic clock.
};

class MySqlConnector final : public Connector {
 public:
  explicit MySqlConnector(const std::string& url) : address_(Address::Parse(url)) {}

  std::string Display() const override { return address_.Display(); }
  std::string database() const override { return address_.database; }
  std::string default_schema() const override { return address_.database; }

  Inspection Inspect(const Selection& selection) const override {
    const Patterns patterns = PatternsOf(address_, selection);
    Connection connection(address_, {});
    Cascades cascades;
    AddCascades(connection, cascades);
    Inspection inspection{.tables = DescribeTables(connection, Settings(connection), patterns,
                                                   selection.types, cascades, nullptr)};
    CheckServer(connection, address_, selection.copy_lock, inspection);
    if (!selection.publication.empty()) {
      inspection.prerequisites.Need("The options are for MySQL", false,
                                    "the option publication is for PostgreSQL only");
    }
    return inspection;
  }

  std::optional<Retention> Measure(const std::string& /*log_name*/,
                                   const std::stop_token& /*stop*/) const override {
    return std::nullopt;
  }

  std::unique_ptr<Source> Connect(const std::string& log_name, const Selection& selection,
                                  arrow::MemoryPool* pool,
                                  const std::stop_token& stop) const override {
    return std::make_unique<MySqlSource>(address_, log_name, selection, pool, stop);
  }

 private:
  Address address_;
};

}  // namespace

std::unique_ptr<Connector> MakeConnector(const std::string& url) {
  return std::make_unique<MySqlConnector>(url);
}

}  // namespace tarn::source::mysql
