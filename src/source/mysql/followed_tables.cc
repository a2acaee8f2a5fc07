#include "source/mysql/followed_tables.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "source/mysql/alter.h"

namespace tarn::source::mysql {
namespace {

constexpr size_t kMaxMaps = 4096;
// Flags of an event with rows.
constexpr uint16_t kIgnoresForeignKeys = 0x02;
constexpr uint16_t kLogsCascades = 0x10;

bool IsAscii(const Name& name) {
  return std::ranges::all_of(name.schema + name.table, [](unsigned char c) { return c < 0x80; });
}

bool IsChild(const Cascades& cascades, const Name& name) {
  return std::ranges::any_of(cascades, [&](const auto& entry) {
    return std::ranges::count(entry.second, name, &Cascade::child) > 0;
  });
}

bool ChangesAny(const std::set<std::string>& names, const std::vector<SentColumn>& columns,
                const Image& before, const Image& after) {
  for (size_t i = 0; i < columns.size(); ++i) {
    if (after[i].kind != SentCell::Kind::kAbsent && before[i] != after[i] &&
        std::ranges::any_of(names, [&](auto& name) { return SameColumn(name, columns[i].name); })) {
      return true;
    }
  }
  return false;
}

bool Inserts(EventType type) {
  return type == EventType::kWriteRows || type == EventType::kWriteRowsV1;
}
bool Deletes(EventType type) {
  return type == EventType::kDeleteRows || type == EventType::kDeleteRowsV1;
}

}  // namespace

void FollowedTables::Follow(const TableInfoPtr& table, Position from) {
  Unfollow(table->name);
  const auto& buffer = tables_[table->name] =
      std::make_unique<TableBuffer>(table, from, around_.pool);
  const Name& name = buffer->table().shape.name;
  if (name == Name()) return;
  // Two can claim one name while the log catches up with a renaming. Each needs its own changes.
  if (const auto [other, added] = by_log_name_.emplace(name, buffer.get()); !added) {
    const bool is_its_own = name == Name{table->schema, table->table};
    TableBuffer* loser = is_its_own ? std::exchange(other->second, buffer.get()) : buffer.get();
    loser->Interrupt(true, "it took the name of another table");
  }
  for (auto& [id, mapped] : maps_) {
    if (mapped.name == name) mapped.layout.reset();
  }
}

void FollowedTables::Unfollow(const std::string& table) {
  const auto found = tables_.find(table);
  if (found == tables_.end()) return;
  const auto named = by_log_name_.find(found->second->table().shape.name);
  if (named != by_log_name_.end() && named->second == found->second.get())
    by_log_name_.erase(named);
  tables_.erase(found);
}

TableBuffer* FollowedTables::Wanting(const Name& name) const {
  const auto found = by_log_name_.find(name);
  return found != by_log_name_.end() && found->second->Wants(commit_) ? found->second : nullptr;
}

void FollowedTables::Begin(Position commit, Instant time) {
  commit_ = commit;
  commit_time_ = time;
  written_.clear();
  if (maps_.size() > kMaxMaps) maps_.clear();
}

void FollowedTables::MapTable(ByteReader in) {
  Mapped& mapped = maps_[in.Unsigned(6)];
  in.Read<uint16_t>();
  if (mapped.body != in.rest()) mapped = {std::string(in.rest()), ReadMappedName(in.rest())};
}

void FollowedTables::ApplyRows(const Event& event) {
  ByteReader in(event.body);
  if (event.type == EventType::kTableMap) return MapTable(in);
  const auto found = maps_.find(in.Unsigned(6));
  const bool may_cascade = (in.Read<uint16_t>() & (kIgnoresForeignKeys | kLogsCascades)) == 0;
  if (event.type >= EventType::kWriteRows) in.Bytes(uint64_t{in.Read<uint16_t>()} - 2);
  if (found == maps_.end()) throw Error(Code::kCorrupt, "MySQL sent rows of no table");
  Mapped& mapped = found->second;

  std::vector<const Cascade*> cascades;
  if (const auto starting = around_.cascades.find(mapped.name);
      starting != around_.cascades.end() && may_cascade && !Inserts(event.type)) {
    for (const Cascade& cascade : starting->second) {
      if (Deletes(event.type) && cascade.on_delete) Doubt(cascade);
      if (!Deletes(event.type) && !cascade.on_update.empty() && Wanting(cascade.child) != nullptr) {
        cascades.push_back(&cascade);
      }
    }
  }
  TableBuffer* table = Wanting(mapped.name);
  if (table == nullptr && cascades.empty()) return;
  try {
    ReadRows(event, in, mapped, table, cascades);
  } catch (const Error& error) {
    const Code code = error.code();
    if (code != Code::kConflict && code != Code::kInvalid && code != Code::kCorrupt) throw;
    for (const Cascade* cascade : cascades) Doubt(*cascade);
    if (table != nullptr) table->Interrupt(code != Code::kInvalid, error.what());
  }
}

// It takes the cascades that the rows start out of `cascades`.
void FollowedTables::ReadRows(const Event& event, ByteReader in, Mapped& mapped, TableBuffer* table,
                              std::vector<const Cascade*>& cascades) {
  if (mapped.columns.empty()) mapped.columns = ReadMappedColumns(mapped.body);
  const std::vector<SentColumn>& columns = mapped.columns;
  if (table != nullptr) {
    if (!mapped.layout) mapped.layout = table->Match(columns, around_.charsets);
    written_.insert(mapped.name);
    CountBuffered(event.body.size());
  }
  if (in.Packed() != columns.size())
    throw Error(Code::kCorrupt, "MySQL sent rows of another table");
  const bool has_before = !Inserts(event.type);
  const bool has_after = !Deletes(event.type);
  const std::string_view first = in.Bytes((columns.size() + 7) / 8);
  const std::string_view second = has_before && has_after ? in.Bytes(first.size()) : first;
  while (!in.empty()) {
    if (has_before) ReadImage(in, columns, first, false, before_);
    if (has_after)
      ReadImage(in, columns, second, event.type == EventType::kPartialUpdateRows, after_);
    std::erase_if(cascades, [&](const Cascade* cascade) {
      const bool starts = ChangesAny(cascade->on_update, columns, before_, after_);
      if (starts) Doubt(*cascade);
      return starts;
    });
    if (table == nullptr) continue;
    table->Add(commit_, columns, *mapped.layout, has_before ? &before_ : nullptr,
               has_after ? &after_ : nullptr);
    CountBuffered((columns.size() * kCellOverheadBytes) + kChangeOverheadBytes);
  }
}

void FollowedTables::Doubt(const Cascade& cascade) {
  TableBuffer* child = Wanting(cascade.child);
  if (child == nullptr) return;
  child->NoteDoubt(
      {commit_, Format("its foreign key {} may have changed rows, which MySQL does not log",
                       cascade.constraint)});
  CountBuffered(0);
}

void FollowedTables::DoubtChildren(const Name& parent) {
  const auto found = around_.cascades.find(parent);
  if (found == around_.cascades.end()) return;
  for (const Cascade& cascade : found->second) Doubt(cascade);
}

// The cascades come from the catalog, which is ahead of the log. So the log may have changed rows
// under a foreign key, or a name, that they never showed.
void FollowedTables::DoubtUnknownCascades(const Effect& effect) {
  const Cascades& cascades = around_.cascades;
  const auto doubt_itself = [&] { Doubt({effect.table, "that was changed"}); };
  if (effect.adds_cascade || (effect.drops_constraint && commit_ < around_.cascades_known_from)) {
    doubt_itself();
    DoubtChildren(effect.table);
  }
  if (effect.renamed) {
    if (!cascades.contains(effect.table)) DoubtChildren(*effect.renamed);
    if (IsChild(cascades, *effect.renamed) && !IsChild(cascades, effect.table)) doubt_itself();
  }
  const auto started = cascades.find(effect.table);
  if (started == cascades.end()) return;
  for (const ColumnEdit& edit : effect.edits) {
    if (edit.name.empty() || SameColumn(edit.name, edit.column.name)) continue;
    for (const Cascade& cascade : started->second) {
      if (cascade.on_update.contains(edit.column.name)) Doubt(cascade);
    }
  }
}

void FollowedTables::ApplyStatement(const Query& query) {
  Session session = query.session;
  session.folds_names = around_.folds_names;
  std::string scratch;
  bool lossy = false;
  Charset& charset = query.collation == 0 ? Utf8() : around_.charsets.Find(query.collation);
  const Statement statement = ReadStatement(charset.ToUtf8(query.text, scratch, lossy), session);
  if (statement.defines) around_.on_definition(statement);
  for (Effect effect : statement.effects) {
    effect.unclear |= lossy && !effect.edits.empty();
    ApplyEffect(effect, session.mode);
  }
  if (!statement.writes_any && statement.written.empty()) return;
  const auto is_written = [&](const Name& name) {
    return statement.writes_any || std::ranges::count(statement.written, ToLower(name.table)) > 0;
  };
  for (const auto& [name, table] : by_log_name_) {
    if (!is_written(name)) continue;
    Interrupt(*table, "a session may have changed it without binlog_format = ROW");
  }
  for (const auto& [parent, started] : around_.cascades) {
    if (is_written(parent)) DoubtChildren(parent);
  }
}

void FollowedTables::ApplyEffect(const Effect& effect, SqlMode mode) {
  if (effect.table.table.empty()) {
    for (const auto& [name, table] : std::map(by_log_name_)) {
      if (name.schema == effect.table.schema && table->Wants(commit_))
        Reshape(*table, effect, mode);
    }
    return;
  }
  const Name taken = effect.renamed.value_or(effect.table);
  const auto holder = tables_.find(QualifiedName(taken.schema, taken.table));
  if (holder != tables_.end() &&
      (effect.creates || (effect.renamed && holder->second->table().shape.name != effect.table))) {
    Interrupt(*holder->second, "another table took its name");
  }
  if (!around_.logs_cascades) DoubtUnknownCascades(effect);
  if (around_.folds_names && !IsAscii(effect.table) && !by_log_name_.contains(effect.table) &&
      !effect.creates) {
    for (const auto& [name, other] : by_log_name_) {  // Only ASCII letters were folded.
      if (!IsAscii(name)) Interrupt(*other, "a statement may have named it in capitals");
    }
  }
  TableBuffer* table = Wanting(effect.table);
  if (table == nullptr) return;
  if (effect.unclear) return Interrupt(*table, "a statement may have changed its rows");
  if (effect.truncates) {
    table->Truncate(commit_);
    CountBuffered(0);
  }
  if (effect.renamed || !effect.edits.empty()) Reshape(*table, effect, mode);
}

void FollowedTables::Reshape(TableBuffer& table, const Effect& effect, SqlMode mode) {
  try {
    const source::Reshape reshape = Alter(table.table(), effect, mode, around_.options);
    if (reshape.table->fingerprint == table.table().fingerprint && effect.edits.size() < 2) return;
    pending_.SetAside(table.Take());
    pending_.SetAside(TableChanges{.table = reshape.table->name, .reshape = reshape});
    CountBuffered(reshape.table->fingerprint.size());
    Follow(reshape.table, table.from());
  } catch (const Error& error) {
    if (error.code() != Code::kConflict) throw;
    Interrupt(table, error.what());
  }
}

void FollowedTables::RollBack() {
  Interrupt(written_, "the log holds changes that were rolled back");
}

void FollowedTables::Interrupt(const std::set<Name>& tables, const std::string& why) {
  for (const Name& name : tables) {
    if (TableBuffer* table = Wanting(name)) Interrupt(*table, why);
    DoubtChildren(name);
  }
}

void FollowedTables::InterruptAll(const std::string& why) {
  for (const auto& [name, table] : tables_) Interrupt(*table, why);
}

void FollowedTables::Interrupt(TableBuffer& table, const std::string& why) {
  if (table.Wants(commit_)) table.Interrupt(true, why);
}

void FollowedTables::CountBuffered(size_t bytes) { pending_.Count(bytes, commit_time_); }

}  // namespace tarn::source::mysql
