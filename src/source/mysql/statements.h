#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "source/mysql/shape.h"
#include "source/mysql/tokens.h"

namespace tarn::source::mysql {

struct ColumnEdit {
  enum class Kind : uint8_t { kAdd, kDrop, kRename, kChange };

  Kind kind = Kind::kAdd;
  std::string name;    // Before the statement.
  ShapeColumn column;  // After it. A renaming gives only the name.
  bool says_null = false;
  bool not_null = false;
  // A string, a number, the word NULL, or one bit as a symbol. For any other it is the end.
  std::optional<Token> default_value;
  std::optional<std::string> after;  // Empty: it comes first.
};

// What a statement does to one table.
struct Effect {
  Name table;  // With no table's name, it is to all of a schema's.
  bool truncates = false;
  bool creates = false;
  std::optional<Name> renamed;  // Empty if it is dropped.
  std::vector<ColumnEdit> edits;
  bool adds_cascade = false;
  bool drops_constraint = false;
  bool unclear = false;  // It may change the rows in other ways.
};

struct Statement {
  std::vector<Effect> effects;  // In order.
  bool defines = false;         // The catalog may show something new.
  bool may_cascade = false;     // It may bring a foreign key, or rename what one refers to.
  // It changes rows, which are not in the log: of any table, or of those that it names.
  bool writes_any = false;
  std::vector<std::string> written;  // In lower case.
};

struct Session {
  std::string database;
  SqlMode mode;
  bool folds_names = false;  // Names of tables are in lower case, however they are written.
};

// Reads a statement of the log. It takes any text.
Statement ReadStatement(std::string_view sql, const Session& session);

}  // namespace tarn::source::mysql
