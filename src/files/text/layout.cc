#include "files/text/layout.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "files/text/infer.h"

namespace tarn::files {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr size_t kRowsToLookAt = 100;
constexpr size_t kMaxTitleRows = 10;

struct Row {
  size_t cells() const { return record.nodes.size() - 1; }
  std::string_view cell(size_t i) const { return Trim(record.nodes[i + 1].text); }
  size_t filled() const {
    return std::ranges::count_if(record.nodes, [](const Node& node) { return !node.text.empty(); });
  }
  size_t used() const {  // Up to the last that is filled.
    size_t count = cells();
    while (count > 0 && record.nodes[count].text.empty()) --count;
    return count;
  }

  Record record;
  size_t start = 0;
  size_t end = 0;
};

// The first rows that are not blank, as one dialect reads them.
struct Trial {
  Trial(std::string_view text, size_t at, bool whole, Dialect tried) : dialect(std::move(tried)) {
    std::map<size_t, size_t> widths;
    try {
      while (rows.size() < kRowsToLookAt) {
        Row& row = rows.emplace_back(Row{.start = at});
        if (!ParseRow(text, at, dialect, row.record) || (!whole && at == text.size())) break;
        row.end = at;
        if (row.filled() == 0) {
          rows.pop_back();
        } else if (const size_t count = ++widths[row.cells()];
                   count > agreeing || (count == agreeing && row.cells() > width)) {
          agreeing = count;
          width = row.cells();
        }
      }
    } catch (const Error&) {
    }
    if (!rows.empty() && rows.back().end == 0) rows.pop_back();
  }

  Dialect dialect;
  std::deque<Row> rows;
  size_t width = 0;     // The commonest.
  size_t agreeing = 0;  // Rows that have it.
};

Notation FindNotation(const Trial& trial, const Options& options) {
  Notation notation{.decimal_mark = options.decimal_mark};
  if (options.decimal_mark != 0 || trial.dialect.delimiter != ';') return notation;
  std::set<char> marks;
  for (const Row& row : trial.rows) {
    for (size_t i = 0; i < row.cells(); ++i) marks.insert(ShownDecimalMark(row.cell(i)));
  }
  notation.may_have_comma = !marks.contains('.');
  notation.may_group_by_point = notation.may_have_comma && options.delimiter == 0;
  if (marks.contains(',') && !marks.contains('.')) notation.decimal_mark = ',';
  return notation;
}

bool IsWords(const Row& row, const Notation& notation) {
  for (size_t i = 0; i < row.cells(); ++i) {
    const bool bare = row.record.nodes[i + 1].kind == Node::Kind::kBare;
    if (row.record.nodes[i + 1].kind == Node::Kind::kNull && !row.cell(i).empty()) return false;
    if (InferScalar(row.cell(i), bare, notation).kind != table::TypeKind::kString) return false;
  }
  return true;
}

// ClickHouse's rules: the names are those expected, or they are words above other things.
bool IsHeader(const Trial& trial, size_t index, const Notation& notation,
              const Expected& expected) {
  const Row& row = trial.rows[index];
  if (expected.nameless && !expected.AllText()) return false;
  size_t known = 0;
  for (size_t i = 0; i < row.cells(); ++i) known += FindName(expected.columns, row.cell(i)) ? 1 : 0;
  if (known > 0 && !expected.nameless &&
      (known == row.filled() || known >= expected.columns.size() || !expected.declared))
    return true;
  if (expected.declared || !IsWords(row, notation) || row.filled() + 1 < row.used()) return false;
  std::vector<Shape> first(row.cells());
  std::vector<Shape> later(row.cells());
  ObserveCells(row.record, notation, first);
  for (size_t i = index + 1; i < trial.rows.size(); ++i)
    ObserveCells(trial.rows[i].record, notation, later);
  const auto typed = [](const Shape& column) {
    return column.kind && column.kind != table::TypeKind::kString;
  };
  if (std::ranges::any_of(first, typed)) return false;
  for (size_t i = 0; i < row.cells(); ++i) {
    if (typed(later[i]) && !row.cell(i).empty()) return true;
  }
  return false;
}

// Rows above it are a title: each has one cell, or fewer than the table.
std::optional<size_t> FindHeader(const Trial& trial, const Notation& notation,
                                 const Options& options, const Expected& expected) {
  if (trial.rows.empty() || (options.header_rows == 0 && !options.detect_header))
    return std::nullopt;
  size_t used = 0;
  for (const Row& row : trial.rows)
    used = std::max(used, row.cells() == trial.width ? row.used() : 0);
  const auto is_title = [&](const Row& row) {
    return (row.cells() < trial.width && row.used() < used) || (row.used() == 1 && trial.width > 1);
  };
  size_t index = 0;
  while (index < std::min(kMaxTitleRows, trial.rows.size() - 1) && is_title(trial.rows[index]))
    ++index;
  const bool named = options.header_rows > 0;
  if (index > 0 && !is_title(trial.rows[index])) {
    // A header that is merely short is followed by data, not by more names.
    const bool lone =
        std::all_of(trial.rows.begin(), trial.rows.begin() + static_cast<ptrdiff_t>(index),
                    [](const Row& row) { return row.used() == 1; });
    if (IsHeader(trial, index, notation, expected) ||
        (named && lone && trial.dialect.delimiter != '|' && IsWords(trial.rows[index], notation))) {
      return index;
    }
  }
  return named || IsHeader(trial, 0, notation, expected) ? std::optional<size_t>(0) : std::nullopt;
}

Trial ChooseDelimiter(std::string_view text, size_t at, bool whole, Dialect dialect,
                      const Options& options, const Expected& expected) {
  Trial best(text, at, whole, dialect);
  if (options.delimiter != 0) return best;
  for (const char delimiter : {';', '\t', '|'}) {
    if (text.substr(at, 16 << 10).find(delimiter) == kNone) continue;
    dialect.delimiter = delimiter;
    Trial other(text, at, whole, dialect);
    if (other.width < 2) continue;
    const Notation notation = FindNotation(other, options);
    const std::optional<size_t> header = FindHeader(other, notation, options, expected);
    // A column of values such as `a|b` is not a table.
    if (other.rows[header.value_or(0)].cells() != other.width) continue;
    if (expected.declared && expected.columns.size() == 1 && !header) continue;
    const bool tie_won = other.agreeing == best.agreeing && notation.decimal_mark == ',';
    if (best.width < 2 || other.agreeing > best.agreeing || tie_won) best = std::move(other);
  }
  return best;
}

std::vector<std::string> NamesOf(const Trial& trial, size_t header) {
  const Row& row = trial.rows[header];
  size_t width = row.used();
  for (size_t i = header + 1; i < trial.rows.size(); ++i) {
    width = std::max(width, std::min(trial.rows[i].used(), row.cells()));
  }
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (size_t i = 0; i < width; ++i) {
    std::string name = row.cell(i).empty() ? Format("c{}", i + 1) : std::string(row.cell(i));
    while (!taken.insert(name).second) name += Format("_{}", i + 1);
    names.push_back(std::move(name));
  }
  return names;
}

// Spreadsheets, R and pandas put quotes around cells instead of escaping them, and a file's name
// may say TSV of what is CSV.
Trial ChooseTsv(std::string_view text, size_t at, bool whole, Dialect dialect,
                const Options& options, const Expected& expected) {
  if (text.find('\t') == kNone) {
    Options found = options;
    found.delimiter = 0;
    found.header_rows = 0;
    Trial other = ChooseDelimiter(text, at, whole, dialect, found, expected);
    if (other.width > 1 && FindHeader(other, FindNotation(other, found), found, expected))
      return other;
  }
  dialect.delimiter = '\t';
  Trial quoted(text, at, whole, dialect);
  dialect.quotes = false;
  dialect.escapes = true;
  Trial escaped(text, at, whole, dialect);
  if (quoted.rows.empty() || quoted.width < 2) return escaped;
  const auto quotes =
      std::ranges::count(quoted.rows[0].record.nodes, Node::Kind::kQuoted, &Node::kind);
  const bool mends =
      escaped.agreeing < escaped.rows.size() && quoted.agreeing == quoted.rows.size() &&
      quoted.rows.back().end >= escaped.rows.back().end && text.find('"') < quoted.rows.back().end;
  return mends || std::cmp_equal(quotes, quoted.rows[0].cells()) ? std::move(quoted)
                                                                 : std::move(escaped);
}

size_t SkipLine(std::string_view text, size_t at, char newline) {
  return std::min(text.find(newline, at), text.size() - 1) + 1;
}

}  // namespace

Layout FindLayout(std::string_view start, bool whole, const Options& options,
                  const Expected& expected) {
  Layout layout{.dialect = {.null_text = options.null_text}};
  Dialect& dialect = layout.dialect;
  if (start.empty()) return layout;
  if (start.find('\n') == kNone && start.find('\r') != kNone) dialect.newline = '\r';
  size_t& at = layout.rows_start;
  for (int64_t i = 0; i < options.skipped_lines && at < start.size(); ++i)
    at = SkipLine(start, at, dialect.newline);
  const size_t first = std::min(start.find_first_not_of(" \t\r\n", at), start.size());
  const std::string_view opening = start.substr(first, 1);
  if (options.format == FileFormat::kJson ||
      (options.format == FileFormat::kAuto && (opening == "{" || opening == "["))) {
    dialect.json = true;
    dialect.in_array = opening == "[";
    layout.notation.decimal_mark = '.';
    return layout;
  }

  Options given = options;
  if (const std::string_view line = start.substr(at, 6);
      line.size() == 6 && line.starts_with("sep=") && (line[5] == '\r' || line[5] == '\n')) {
    given.delimiter = line[4];  // As Excel is told.
    at = SkipLine(start, at, dialect.newline);
  }
  if (given.delimiter != 0) dialect.delimiter = given.delimiter;
  const Trial trial = options.format == FileFormat::kTsv
                          ? ChooseTsv(start, at, whole, dialect, options, expected)
                          : ChooseDelimiter(start, at, whole, dialect, given, expected);
  dialect = trial.dialect;
  layout.notation = FindNotation(trial, options);
  layout.width = trial.rows.empty() ? 0 : trial.rows[0].cells();
  layout.starts_with_words = layout.width > 0 && IsWords(trial.rows[0], layout.notation);
  if (const std::optional<size_t> header = FindHeader(trial, layout.notation, options, expected)) {
    layout.names = NamesOf(trial, *header);
    layout.width = layout.names.size();
    if (*header > 0) layout.title = trial.rows[0].cell(0);
    at = trial.rows[std::min(*header + (options.header_rows == 2 ? 1 : 0), trial.rows.size() - 1)]
             .end;
  }
  return layout;
}

}  // namespace tarn::files
