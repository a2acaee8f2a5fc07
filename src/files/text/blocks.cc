#include "files/text/blocks.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "codec/parquet_io.h"
#include "table/literal.h"

namespace tarn::files {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr size_t kBlockBytes = 1 << 20;
constexpr size_t kStartBytes = 256 << 10;

[[noreturn]] void ThrowAtLine(const std::string& url, int64_t line, std::string_view cause) {
  throw Error(Code::kInvalid, "cannot read {}, line {}: {}", url, line, cause);
}

// find() takes many bytes at a step, where std::count() takes one.
int64_t CountLines(std::string_view text, char newline) {
  int64_t lines = 0;
  for (size_t at = text.find(newline); at != kNone; at = text.find(newline, at + 1)) ++lines;
  return lines;
}

void CheckEncoding(const Block& block) {
  std::string_view text = block.text;
  // UTF-16 with no mark passes for UTF-8, but for its zeros.
  const bool zeros =
      text.size() >= 4 && (text[0] == 0 || text[1] == 0) && (text[2] == 0 || text[3] == 0);
  if (!zeros && table::IsUtf8(text)) return;
  const char newline = block.file->layout.dialect.newline;
  int64_t line = block.first_line;
  for (size_t end = text.find(newline);
       !zeros && end != kNone && table::IsUtf8(text.substr(0, end)); end = text.find(newline)) {
    text.remove_prefix(end + 1);
    ++line;
  }
  ThrowAtLine(block.file->url, line,
              "it is not text in UTF-8; give its format, or its encoding, as with SETTINGS "
              "input_format_encoding = 'windows-1252'");
}

// An empty line is a row only where a row has one cell.
bool IsBlank(const Record& row, const TextFile& file) {
  const bool empty = std::ranges::all_of(row.nodes, [](const Node& node) {
    return node.kind != Node::Kind::kQuoted && node.text.find_first_not_of(' ') == kNone;
  });
  if (!empty || file.layout.dialect.json || (file.layout.width == 1 && row.nodes.size() == 2))
    return false;
  if (row.nodes.size() == 2) return true;
  if (!file.options.skip_blank_rows || file.options.null_text.empty() ||
      (file.layout.dialect.escapes && file.expected.AllText()))
    return false;
  file.expected.notice("blank rows", Format("{} has rows of delimiters alone, which are skipped; "
                                            "input_format_skip_blank_rows = 0 reads them as NULLs",
                                            file.url));
  return true;
}

void CheckWidth(const Record& row, const Layout& layout) {
  size_t cells = row.nodes.size() - 1;
  while (cells > layout.width && row.nodes[cells].text.empty()) --cells;
  if (layout.dialect.json || cells == layout.width) return;
  throw Error(Code::kInvalid,
              "it has {} value{}, but the {} has {}; check the delimiter and the quotes", cells,
              cells == 1 ? "" : "s", layout.names.empty() ? "first row" : "header", layout.width);
}

}  // namespace

void Block::ForEachRow(const std::function<bool(const Record&)>& visit) const {
  CheckEncoding(*this);
  const Dialect& dialect = file->layout.dialect;
  Record row;
  size_t at = 0;
  std::optional<size_t> row_start;
  try {
    for (size_t before = 0; ParseRow(text, at, dialect, row); before = at) {
      row_start = dialect.json ? at - row.nodes[0].text.size() : before;
      if (!IsBlank(row, *file)) {
        if (file->layout.width > 0) CheckWidth(row, file->layout);
        if (!visit(row)) return;
      }
      row_start.reset();
    }
  } catch (const Error& error) {
    if (error.code() != Code::kInvalid) throw;
    std::string_view before = std::string_view(text).substr(0, row_start.value_or(at));
    if (before.size() == text.size())
      before = before.substr(0, before.find_last_not_of("\r\n") + 1);
    ThrowAtLine(file->url, first_line + std::ranges::count(before, dialect.newline), error.what());
  }
}

Blocks::Blocks(std::string url, Stream stream, const Options& options, const Expected& expected)
    : url_(std::move(url)) {
  codec::GuardParquet("read", url_, [&] { stream_ = ToUtf8(std::move(stream), options.encoding); });
  Layout layout;
  for (size_t bytes = kBlockBytes;; bytes = 2 * pending_.size()) {
    Fill(bytes);
    layout = FindLayout(pending_, !stream_, options, expected);
    if (!stream_ || layout.dialect.json || layout.width > 0 || pending_.size() > kMaxRowBytes)
      break;
  }
  if (layout.width > kMaxColumns)
    ThrowAtLine(url_, 1, Format("it has over {} columns", kMaxColumns));
  const auto file = std::make_shared<TextFile>(url_, options, expected, std::move(layout),
                                               stream_ ? pending_.substr(0, kStartBytes) : "");
  file_ = file;
  const Block above{file_, pending_.substr(0, file->layout.rows_start)};
  CheckEncoding(above);
  line_ += std::ranges::count(above.text, file->layout.dialect.newline);
  pending_.erase(0, above.text.size());
  if (expected.declared && expected.AllText() && options.header_rows == 0 &&
      !file->layout.names.empty()) {
    expected.notice("header", Format("the first row of {} names the columns, so it is taken for a "
                                     "header; input_format_csv_detect_header = 0 reads it as a row",
                                     url_));
  }
  if (file->layout.title.empty()) return;
  expected.notice("title", Format("{} has a title above its header, which is skipped: {}", url_,
                                  Excerpt(file->layout.title)));
}

void Blocks::Fill(size_t bytes) {
  codec::GuardParquet("read", url_, [&] {
    while (stream_ && pending_.size() < bytes) {
      std::string more = stream_();
      if (more.empty()) stream_ = nullptr;
      pending_.empty() ? pending_ = std::move(more) : pending_ += more;
    }
  });
}

std::optional<Block> Blocks::Next() {
  const Dialect& dialect = file_->layout.dialect;
  size_t end = 0;
  for (size_t bytes = kBlockBytes; end == 0; bytes = 2 * pending_.size()) {
    Fill(bytes);
    if (!stream_) break;
    end = FindLastRowEnd(pending_, dialect);
    if (end > 0 || pending_.size() <= kMaxRowBytes) continue;
    ThrowAtLine(url_, line_, "a row is over 64 MB long, or a quote or brace is never closed");
  }
  Block block{file_, std::exchange(pending_, end == 0 ? "" : pending_.substr(end)), line_};
  if (end > 0) block.text.resize(end);
  block.lines = CountLines(block.text, dialect.newline);
  line_ += block.lines;
  if (const size_t last = block.text.find_last_not_of(" \t\r\n"); last != kNone)
    array_closed_ = block.text[last] == ']';
  if (!stream_ && dialect.in_array && !array_closed_) {
    ThrowAtLine(url_, line_, "the array of rows is never closed, so the file is cut short");
  }
  if (block.text.empty()) return std::nullopt;
  return block;
}

}  // namespace tarn::files
