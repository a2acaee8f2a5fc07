#include "source/mysql/alter.h"

#include <arrow/array/array_base.h>
#include <arrow/memory_pool.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "source/mysql/column_writer.h"

namespace tarn::source::mysql {
namespace {

using Edit = ColumnEdit::Kind;

struct Slot {
  ShapeColumn column;
  int before = Origin::kAdded;  // Its index in the earlier shape.
  const ColumnEdit* edit = nullptr;
};
using Slots = std::vector<Slot>;

Slots::iterator Find(Slots& slots, const std::string& name) {
  const auto found = std::ranges::find_if(
      slots, [&](const Slot& slot) { return SameColumn(slot.column.name, name); });
  if (found != slots.end()) return found;
  throw Error(Code::kConflict, "a statement named its unknown column {}", name);
}

void CheckChange(const Shape& shape, const ShapeColumn& old, const ColumnEdit& edit, SqlMode mode) {
  const ShapeColumn& now = edit.column;
  // Each of these can put other values in place of NULL or zero, or compute them again.
  const bool may_fill = !mode.strict() || (now.auto_increment && !old.auto_increment) ||
                        (now.type.family == Family::kTimestamp && !edit.says_null);
  const bool may_compute =
      old.generated == 's' || now.generated != old.generated ||
      (now.type != old.type && std::ranges::count(shape.columns, 's', &ShapeColumn::generated) > 0);
  if (may_fill || may_compute || !KeepsValues(old.type, now.type)) {
    throw Error(Code::kConflict, "column {} was changed in a way that may alter its values",
                old.name);
  }
}

// As in the server, all edits name the columns as they were, and then take their places in turn.
Slots Arrange(const Shape& shape, const std::vector<ColumnEdit>& edits, SqlMode mode) {
  Slots slots;
  for (const ShapeColumn& column : shape.columns) {
    slots.push_back({column, static_cast<int>(slots.size())});
  }
  for (const ColumnEdit& edit : edits) {
    if (edit.kind == Edit::kAdd) continue;
    if (std::exchange(Find(slots, edit.name)->edit, &edit) != nullptr) {
      throw Error(Code::kConflict, "one statement changed column {} twice", edit.name);
    }
  }
  for (Slot& slot : slots) {
    if (slot.edit == nullptr) continue;
    const bool key = slot.column.key;
    if (slot.edit->kind == Edit::kDrop && key) throw Error(Code::kConflict, "its key changed");
    if (slot.edit->kind == Edit::kRename) slot.column.name = slot.edit->column.name;
    if (slot.edit->kind != Edit::kChange) continue;
    CheckChange(shape, slot.column, *slot.edit, mode);
    slot.column = slot.edit->column;
    slot.column.key = key;
  }
  std::erase_if(slots,
                [](const Slot& slot) { return slot.edit && slot.edit->kind == Edit::kDrop; });
  for (const ColumnEdit& edit : edits) {
    if (edit.kind == Edit::kAdd) slots.push_back({edit.column, Origin::kAdded, &edit});
    if (!edit.after) continue;
    const auto place = std::ranges::find(slots, &edit, &Slot::edit);
    const Slot moved = std::move(*place);
    slots.erase(place);
    slots.insert(edit.after->empty() ? slots.begin() : Find(slots, *edit.after) + 1, moved);
  }
  return slots;
}

[[noreturn]] void ThrowUnknownDefault() { throw Error(Code::kInvalid, "only the server knows it"); }

std::string ImplicitDefault(const ColumnType& type) {
  if (type.family == Family::kBit) return {'\0'};
  if (type.family >= Family::kInteger && type.family <= Family::kDouble) return "0";
  if (type.family == Family::kEnum && !type.labels.empty()) return type.labels.front();
  if (type.is_text() || type.family == Family::kSet) return "";
  ThrowUnknownDefault();
}

// As a query would give it. The server takes many spellings, and rounds; only exact ones pass here.
std::string PlainDefault(const ColumnType& type, const Token& value) {
  const std::string& text = value.text;
  const bool quoted = value.kind == Token::Kind::kString;
  const size_t point = text.find('.');
  const bool unrounded =
      point == std::string::npos || std::ssize(text.substr(point + 1)) <= type.scale;
  if (value.kind == Token::Kind::kEnd) ThrowUnknownDefault();
  if (type.family == Family::kBit && !quoted && (text == "0" || text == "1")) {
    return {static_cast<char>(text[0] - '0')};
  }
  if (type.family == Family::kChar && quoted) return text.substr(0, text.find_last_not_of(' ') + 1);
  const bool plain =
      type.family == Family::kInteger || (type.family == Family::kDecimal && unrounded) ||
      ((type.family == Family::kFloat || type.family == Family::kDouble) && type.size == 0) ||
      (type.family == Family::kDate && text.size() == 10 && text[4] == '-') ||
      (type.family == Family::kDateTime && unrounded && text.size() >= 10 && text[4] == '-') ||
      (type.family == Family::kVarChar && quoted && std::ssize(text) <= type.size) ||
      (quoted && std::ranges::count(type.labels, text) > 0);
  if (!plain || (text.empty() && type.family != Family::kVarChar)) ThrowUnknownDefault();
  return text;
}

// Null for NULL.
std::shared_ptr<arrow::Array> FillOf(const ColumnEdit& edit, const table::Type& stored) {
  const ShapeColumn& column = edit.column;
  const std::optional<Token>& value = edit.default_value;
  try {
    if (column.auto_increment || column.generated != 0) ThrowUnknownDefault();
    if (value && value->Is("null")) return nullptr;
    // What a TIMESTAMP gets depends on the session.
    const bool zoned = column.type.family == Family::kTimestamp;
    if (!value && !edit.not_null && (edit.says_null || !zoned)) return nullptr;
    if (column.type.family == Family::kDecimal && stored.kind == table::TypeKind::kString) {
      ThrowUnknownDefault();
    }
    ColumnWriter writer(column.type, stored, false, arrow::default_memory_pool());
    writer.Parse(value ? PlainDefault(column.type, *value) : ImplicitDefault(column.type), Utf8());
    AlteredValues altered;
    std::shared_ptr<arrow::Array> fill = writer.Finish(column.name, altered);
    if (!altered.empty()) ThrowUnknownDefault();
    return fill;
  } catch (const Error& error) {
    if (error.code() != Code::kInvalid && error.code() != Code::kCorrupt) throw;
    throw Error(Code::kConflict, "column {} was added with values that the log lacks", column.name);
  }
}

std::string Summarize(const Effect& effect) {
  std::string summary;
  const auto add = [&](const std::string& one) { summary += (summary.empty() ? "" : ", ") + one; };
  for (const ColumnEdit& edit : effect.edits) {
    if (edit.kind == Edit::kAdd) {
      add(Format("column {} was added", edit.column.name));
    } else if (edit.kind == Edit::kDrop) {
      add(Format("column {} was dropped", edit.name));
    } else if (edit.name != edit.column.name) {
      add(Format("column {} was renamed to {}", edit.name, edit.column.name));
    } else {
      add(Format("column {} was redefined", edit.name));
    }
  }
  if (const std::optional<Name>& name = effect.renamed) {
    add(*name == Name() ? "it was dropped"
                        : "it was renamed to " + QualifiedName(name->schema, name->table));
  }
  return summary;
}

}  // namespace

Reshape Alter(const Table& before, const Effect& effect, SqlMode mode, const TypeOptions& options) {
  const Slots slots = Arrange(before.shape, effect.edits, mode);
  Shape shape{effect.renamed.value_or(before.shape.name)};
  for (const Slot& slot : slots) shape.columns.push_back(slot.column);
  const auto after = MakeTable({before.schema, before.table}, std::move(shape), options);
  Reshape reshape{.table = after, .summary = Summarize(effect)};
  const auto refuse = [&] { return Error(Code::kConflict, "{}", reshape.summary); };
  if (!after->problem.empty()) throw refuse();
  for (size_t i = 0; i < slots.size(); ++i) {
    if (slots[i].before != Origin::kAdded &&
        before.shape.columns[slots[i].before].excluded != after->shape.columns[i].excluded) {
      throw refuse();
    }
  }
  for (size_t i = 0; i < after->columns.size(); ++i) {
    const Slot& slot = slots[after->places[i]];
    if (slot.before == Origin::kAdded) {
      reshape.origins.push_back({.fill = FillOf(*slot.edit, after->columns[i].type)});
      continue;
    }
    const auto origin =
        static_cast<size_t>(std::ranges::find(before.places, slot.before) - before.places.begin());
    // As text, a value is spelled by its type.
    if (before.columns[origin].type.kind == table::TypeKind::kString &&
        slot.column.type.family < Family::kChar && slot.column.type != before.TypeOf(origin)) {
      throw refuse();
    }
    reshape.origins.push_back({static_cast<int>(origin)});
  }
  return reshape;
}

}  // namespace tarn::source::mysql
