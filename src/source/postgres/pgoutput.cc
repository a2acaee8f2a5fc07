#include "source/postgres/pgoutput.h"

#include <algorithm>

namespace tarn::source::postgres {
namespace {

void ReadTuple(WireReader& reader, size_t columns, Tuple& tuple) {
  tuple.resize(reader.Read<uint16_t>());
  if (tuple.size() != columns) {
    throw Error(Code::kCorrupt, "PostgreSQL sent a row of {} columns for a table of {}",
                tuple.size(), columns);
  }
  for (SentCell& cell : tuple) {
    cell.kind = reader.Read<char>();
    if (cell.kind == 't' || cell.kind == 'b') {
      cell.bytes = reader.Bytes(reader.Read<uint32_t>());
    } else if (cell.kind != 'n' && cell.kind != 'u') {
      throw Error(Code::kUnsupported, "PostgreSQL sent a value of the unknown kind '{}'",
                  cell.kind);
    }
  }
}

}  // namespace

void PgoutputDecoder::Follow(const TableInfoPtr& table, Position from) {
  Unfollow(table->name);
  auto& buffer = tables_[table->name] = std::make_unique<TableBuffer>(table, from, pool_);
  for (const Leaf& leaf : buffer->relation().leaves) {
    leaves_[leaf.id].table = buffer.get();
    leaves_[leaf.id].ignored = false;
    leaves_[leaf.id].layout.reset();
  }
}

void PgoutputDecoder::Unfollow(const std::string& table) {
  const auto found = tables_.find(table);
  if (found == tables_.end()) return;
  for (auto& [id, leaf] : leaves_) {
    if (leaf.table == found->second.get()) leaf.table = nullptr;
  }
  tables_.erase(found);
}

void PgoutputDecoder::Decode(std::string_view message) {
  WireReader reader(message);
  switch (const char kind = reader.Read<char>()) {
    case 'I':
    case 'U':
    case 'D':
      return DecodeChange(kind, reader);
    case 'B':
      commit_ = Position{reader.Read<uint64_t>()};
      commit_time_ = reader.Time();
      in_transaction_ = true;
      return;
    case 'C':
      reader.Bytes(9);  // Flags, and where the commit starts.
      in_transaction_ = false;
      return NoteProgress(Position{reader.Read<uint64_t>()});
    case 'R':
      return DecodeRelation(reader);
    case 'T':
      return DecodeTruncate(reader);
    case 'O':  // The transaction's origin.
    case 'Y':  // A type's name.
      return;
    default:
      throw Error(Code::kUnsupported, "PostgreSQL sent the unknown pgoutput message '{}'", kind);
  }
}

void PgoutputDecoder::NoteProgress(Position position) { position_ = std::max(position_, position); }

Drift PgoutputDecoder::Verify(const TableInfo& now) {
  const auto found = tables_.find(now.name);
  if (found == tables_.end()) return {};
  const Relation& relation = Relation::Of(now);
  if (!found->second->LabelsExist(relation)) {
    return {Drift::Kind::kRows, "an enum label was added and renamed"};
  }
  std::set<Oid> unconfirmed = found->second->adopted;
  for (const Leaf& leaf : relation.leaves) {
    if (leaves_[leaf.id].ignored) return {Drift::Kind::kRows, "a partition with rows was added"};
    unconfirmed.erase(leaf.id);
  }
  if (!unconfirmed.empty()) return {Drift::Kind::kRows, "a partition came and went"};
  return {};
}

TableBuffer* PgoutputDecoder::Adopt(Oid leaf) {
  const std::set<Oid> ancestors = ancestors_(leaf);
  for (const auto& [name, table] : tables_) {
    if (!ancestors.contains(table->relation().id)) continue;
    table->adopted.insert(leaf);
    return table.get();
  }
  return nullptr;
}

void PgoutputDecoder::DecodeRelation(WireReader& reader) {
  const auto id = reader.Read<Oid>();
  LeafState& leaf = leaves_[id];
  if (leaf.table == nullptr) leaf.table = Adopt(id);
  leaf.ignored |= leaf.table == nullptr;
  reader.String();      // Its schema.
  reader.String();      // Its name.
  reader.Read<char>();  // Its kind of replica identity.
  leaf.layout.reset();
  leaf.columns.resize(reader.Read<uint16_t>());
  for (SentColumn& column : leaf.columns) {
    column.identity = (reader.Read<uint8_t>() & 1) != 0;
    column.name = reader.String();
    column.type = reader.Read<Oid>();
    column.modifier = reader.Read<int32_t>();
  }
}

// One transaction's end can be where the next one's commit starts, so only a lower commit is old.
bool PgoutputDecoder::Wants(const LeafState& leaf) const {
  return leaf.table != nullptr && commit_ >= position_ && leaf.table->Wants(commit_);
}

void PgoutputDecoder::FindLayout(Oid id, LeafState& leaf) {
  TableBuffer& table = *leaf.table;
  leaf.layout = table.Match(id, leaf.columns);
  if (leaf.layout) return;
  if (std::optional<Reshape> reshape = shape_(table.relation());
      reshape && Verify(*reshape->table).kind == Drift::Kind::kNone) {
    const TableInfoPtr now = reshape->table;
    pending_.SetAside(table.Take());
    if (!reshape->origins.empty())
      pending_.SetAside(TableChanges{.table = now->name, .reshape = *reshape});
    Follow(now, table.from());
    if (leaf.table != nullptr) leaf.layout = leaf.table->Match(id, leaf.columns);
  }
  if (!leaf.layout && leaf.table != nullptr) {
    leaf.table->Interrupt(true, "its columns or its replica identity changed");
  }
}

void PgoutputDecoder::DecodeChange(char kind, WireReader& reader) {
  const auto id = reader.Read<Oid>();
  LeafState& leaf = leaves_[id];
  if (!Wants(leaf)) return;
  CountBuffered(reader.rest().size() + (leaf.columns.size() * kCellOverheadBytes));
  if (!leaf.layout) FindLayout(id, leaf);
  if (!leaf.layout) return;
  const bool has_before = reader.Read<char>() != 'N';
  if (has_before) ReadTuple(reader, leaf.columns.size(), before_);
  const bool has_after = kind != 'D';
  if (has_before && has_after) reader.Read<char>();
  if (has_after) ReadTuple(reader, leaf.columns.size(), after_);
  leaf.table->Add(commit_, *leaf.layout, has_before ? &before_ : nullptr,
                  has_after ? &after_ : nullptr, kind == 'I');
}

void PgoutputDecoder::DecodeTruncate(WireReader& reader) {
  const auto count = reader.Read<uint32_t>();
  reader.Read<uint8_t>();  // CASCADE and RESTART IDENTITY.
  std::map<TableBuffer*, size_t> truncated_leaves;
  for (uint32_t i = 0; i < count; ++i) {
    const LeafState& leaf = leaves_[reader.Read<Oid>()];
    if (Wants(leaf)) ++truncated_leaves[leaf.table];
  }
  for (const auto& [table, leaves] : truncated_leaves) {
    CountBuffered(0);
    if (leaves == table->relation().leaves.size() && table->adopted.empty()) {
      table->Truncate(commit_);
    } else {
      table->Interrupt(true, "a partition was truncated");
    }
  }
}

void PgoutputDecoder::CountBuffered(size_t bytes) {
  pending_.Count(bytes + kChangeOverheadBytes, commit_time_);
}

}  // namespace tarn::source::postgres
