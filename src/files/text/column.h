#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "files/text/record.h"
#include "files/text/scalars.h"

namespace tarn::files {

// Turns values of a text file into Arrow's. Errors give the cause alone. For one thread at a time.
class Column {
 public:
  // `field` and `notation` must outlive it. `builder` is for the Arrow form of the field's type.
  // In JSON, quotes mark text unless the types are declared. `unseen` is as in Expected.
  Column(const table::Field& field, arrow::ArrayBuilder& builder, const Notation& notation,
         bool json, const std::set<table::FieldId>& unseen);

  void Append(const Record& record, size_t index);
  void AppendMissing();  // The field's default, or NULL.

 private:
  void AppendLiteral(const table::Literal& value);
  void AppendItems(const Record& record, size_t index);
  void AppendMembers(const Record& record, size_t index);
  [[noreturn]] void Refuse(const Node& node) const;

  const table::Field& field_;
  arrow::ArrayBuilder& builder_;
  const Notation& notation_;
  bool json_;
  bool unseen_;
  std::vector<Column> children_;
  std::vector<bool> given_;
};

// Where `key` is among `fields`. Keys mostly come in one order, so `guess` is tried first.
inline std::optional<size_t> FindKey(const std::vector<table::Field>& fields, std::string_view key,
                                     size_t guess) {
  if (guess < fields.size() && fields[guess].name == key) return guess;
  const std::optional<size_t> found = FindName(fields, key);
  if (!found) return std::nullopt;
  return *found;  // GCC copies a whole optional through memory, which stalls.
}

}  // namespace tarn::files
