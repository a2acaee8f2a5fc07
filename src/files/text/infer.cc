#include "files/text/infer.h"

#include <algorithm>

#include "base/error.h"

namespace tarn::files {
namespace {

using Kind = table::TypeKind;

// False if `shape` is, and so stays, something else.
bool Nest(Shape& shape, Kind kind) {
  if (!shape.kind) {
    shape.kind = kind;
    if (kind == Kind::kList) shape.members = {{.name = "element"}};
  }
  if (shape.kind != kind) Merge(shape, {.kind = Kind::kString}, Clash::kText);
  return shape.kind == kind;
}

// Keys mostly come in one order, so `guess` is tried first.
size_t MemberFor(const Record& record, size_t object, size_t index, size_t guess, Shape& shape) {
  const std::string_view key = record.nodes[index].key;
  if (guess < shape.members.size() && shape.members[guess].name == key) return guess;
  std::optional<size_t> place = FindName(shape.members, key);
  if (place && shape.members[*place].name != key) {
    for (size_t i = object + 1; place && i < record.nodes[object].end; i = record.nodes[i].end) {
      if (record.nodes[i].key == shape.members[*place].name) place.reset();
    }
  }
  if (place) return *place;
  shape.members.push_back({.name = std::string(key)});
  return shape.members.size() - 1;
}

// As ClickHouse writes one. JSON's own, with its double quotes and objects, stays text.
bool IsListLiteral(std::string_view text, Record& list) {
  if (!text.starts_with('[') || !text.ends_with(']') || !ParseLiteral(text, list)) return false;
  const size_t first = text.find_first_of("'\"{(");
  return first == std::string_view::npos || text[first] == '\'';
}

}  // namespace

void ObserveJson(const Record& record, size_t index, Shape& shape, bool is_row) {
  const Node& node = record.nodes[index];
  if (node.kind == Node::Kind::kNull || shape.kind == Kind::kString) return;
  if (!node.nested()) {
    Merge(shape, InferScalar(node.text, node.kind == Node::Kind::kBare, {.decimal_mark = '.'}),
          Clash::kText);
    return;
  }
  const bool list = node.kind == Node::Kind::kList;
  if (!Nest(shape, list ? Kind::kList : Kind::kStruct)) return;
  size_t guess = 0;
  for (size_t i = index + 1; i < node.end; i = record.nodes[i].end) {
    const size_t member = list ? 0 : MemberFor(record, index, i, guess, shape);
    ObserveJson(record, i, shape.members[member]);
    guess = member + 1;
    if (shape.members.size() <= (is_row ? kMaxColumns : kMaxMembers)) continue;
    if (is_row)
      throw Error(Code::kInvalid, "the rows have over {} different keys; give a structure",
                  kMaxColumns);
    Merge(shape, {.kind = Kind::kString}, Clash::kText);
    return;
  }
}

void ObserveCells(const Record& row, const Notation& notation, std::vector<Shape>& columns) {
  // Quotes mark text, unless the writer puts them around everything.
  const bool all_quoted = std::ranges::count(row.nodes, Node::Kind::kBare, &Node::kind) == 0;
  for (size_t i = 0; i < columns.size() && i + 1 < row.nodes.size(); ++i) {
    const Node& cell = row.nodes[i + 1];
    if (cell.kind == Node::Kind::kNull || cell.text.empty() || columns[i].kind == Kind::kString)
      continue;
    if (cell.text.front() == '[') {
      if (Record list; IsListLiteral(cell.literal(), list)) {
        ObserveJson(list, 0, columns[i]);
        continue;
      }
    }
    const bool may_be_number = cell.kind == Node::Kind::kBare || all_quoted ||
                               cell.text.find(',') != std::string_view::npos;
    Merge(columns[i], InferScalar(cell.text, may_be_number, notation), Clash::kText);
  }
}

}  // namespace tarn::files
