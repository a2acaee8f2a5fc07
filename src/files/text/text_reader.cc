#include "files/text/text_reader.h"

#include <arrow/array.h>
#include <arrow/array/builder_base.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "base/arrow_status.h"
#include "codec/parquet_io.h"
#include "files/hive.h"
#include "files/text/blocks.h"
#include "files/text/column.h"
#include "files/text/infer.h"
#include "files/text/times.h"
#include "table/arrow_schema.h"

namespace tarn::files {
namespace {

using Kind = table::TypeKind;
using Place = std::optional<size_t>;

constexpr int64_t kSampleRows = 25'000;
constexpr size_t kSampleBytes = size_t{32} << 20;

// What the blocks of one file are turned into.
struct Plan {
  table::Schema wanted;
  std::shared_ptr<arrow::Schema> schema;
  std::vector<Place> of_expected;  // In `wanted`, for each expected column.
  std::vector<Place> of_cells;     // In `wanted`, for each cell of a row of CSV or TSV.
  arrow::MemoryPool* pool;
};

class Decoder {
 public:
  Decoder(const Block& block, const Plan& plan)
      : block_(block), file_(*block.file), plan_(plan), notation_(file_.layout.notation) {
    notation_.declared = file_.expected.declared;
    notation_.day_order = [this] { return FindOrder(); };
    notation_.on_finer = [this] {
      file_.expected.notice(
          "finer",
          Format("{} has times with nanoseconds, which are cut to microseconds", file_.url));
    };
    // Blank lines must not reserve a cell in each of many columns.
    const int64_t likely_rows =
        std::min(block.lines + 1, std::ssize(block.text) / (std::ssize(plan.wanted.fields) + 1));
    for (const table::Field& field : plan.wanted.fields) {
      builders_.push_back(Unwrap(arrow::MakeBuilder(table::ToArrow(field.type), plan.pool)));
      if (field.type.kind != Kind::kFixed) Check(builders_.back()->Reserve(likely_rows));
      columns_.emplace_back(field, *builders_.back(), notation_, file_.layout.dialect.json,
                            file_.expected.unseen);
    }
    filled_.assign(columns_.size(), 0);
  }

  std::shared_ptr<arrow::RecordBatch> Run() {
    block_.ForEachRow([this](const Record& row) {
      ++rows_;
      file_.layout.dialect.json ? AddMembers(row) : AddCells(row);
      for (size_t i = 0; i < columns_.size(); ++i) {
        if (filled_[i] != rows_) Naming(i, [&] { columns_[i].AppendMissing(); });
      }
      return true;
    });
    if (met_other_ && !met_known_ && block_.first_line == 1)
      file_.expected.MeetOnlyOthers(file_.url);
    arrow::ArrayVector arrays;
    for (const auto& builder : builders_) arrays.push_back(Unwrap(builder->Finish()));
    return arrow::RecordBatch::Make(plan_.schema, rows_, std::move(arrays));
  }

 private:
  DayOrder FindOrder() {
    if (day_order_ == DayOrder::kUnknown)
      day_order_ = FindDayOrder(file_.start + "\n" + block_.text);
    return day_order_;
  }

  template <typename Work>
  void Naming(size_t column, const Work& work) const {
    try {
      work();
    } catch (const Error& error) {
      const bool has_remedy =
          file_.expected.declared ||
          std::string_view(error.what()).find("; set ") != std::string_view::npos;
      throw Error(error.code(), "in the column {}, {}{}{}", plan_.wanted.fields[column].name,
                  error.what(), has_remedy ? "" : "; ", has_remedy ? "" : kInferenceRemedy);
    }
  }

  void Add(size_t column, const Record& row, size_t index) {
    filled_[column] = rows_;
    Naming(column, [&] { columns_[column].Append(row, index); });
  }

  void AddCells(const Record& row) {
    for (size_t i = 0; i < plan_.of_cells.size() && i + 1 < row.nodes.size(); ++i) {
      if (const Place column = plan_.of_cells[i]) Add(*column, row, i + 1);
    }
  }

  void AddMembers(const Record& row) {
    size_t guess = 0;
    for (size_t i = 1; i < row.nodes.size(); i = row.nodes[i].end) {
      const std::string_view key = row.nodes[i].key;
      const Place known = FindKey(file_.expected.columns, key, guess);
      if (!known && !std::exchange(met_other_, true)) file_.expected.MeetOther(file_.url, key);
      if (!known) continue;
      met_known_ = true;
      guess = *known + 1;
      const Place column = plan_.of_expected[*known];
      if (!column) continue;
      if (filled_[*column] == rows_)
        throw Error(Code::kInvalid, "it has the key {} twice", Excerpt(key));
      Add(*column, row, i);
    }
  }

  const Block& block_;
  const TextFile& file_;
  const Plan& plan_;
  Notation notation_;
  DayOrder day_order_ = file_.options.day_order;
  std::vector<std::unique_ptr<arrow::ArrayBuilder>> builders_;
  std::vector<Column> columns_;
  bool met_known_ = false;
  bool met_other_ = false;
  std::vector<int64_t> filled_;  // The last row that gave each a value.
  int64_t rows_ = 0;
};

std::vector<Place> PlaceByName(const TextFile& file, const Plan& plan) {
  if (file.expected.nameless) {
    throw Error(Code::kInvalid,
                "cannot read {}, line 1: it has a header, but the first files show none; give the "
                "format CSVWithNames or TSVWithNames",
                file.url);
  }
  std::vector<Shape> cells;
  for (const std::string& name : file.layout.names) cells.push_back({.name = name});
  std::vector<Place> places;
  bool any = false;
  for (const std::string& name : file.layout.names) {
    Place known = FindName(file.expected.columns, name);
    if (known && FindName(cells, file.expected.columns[*known].name) != places.size())
      known.reset();
    if (!known)
      codec::GuardParquet("read", file.url, [&] { file.expected.MeetOther(file.url, name); });
    any = any || known;
    places.push_back(known ? plan.of_expected[*known] : std::nullopt);
  }
  if (!any && file.expected.declared) {
    throw Error(Code::kInvalid,
                "cannot read {}, line 1: its header, which starts with {}, names no column of the "
                "structure",
                file.url, Excerpt(file.layout.names.front()));
  }
  return places;
}

// The file may lack the columns that its folders give.
std::vector<Place> PlaceByPosition(const TextFile& file, const Plan& plan) {
  const std::vector<table::Field>& columns = file.expected.columns;
  const size_t width = file.layout.width;
  if (file.layout.starts_with_words && !file.expected.declared && !file.expected.nameless) {
    throw Error(Code::kInvalid,
                "cannot read {}, line 1: it may be a header or a row; give the format CSVWithNames "
                "or TSVWithNames, or a structure",
                file.url);
  }
  const PathValues folders = width < columns.size() ? ParseFolders(file.url) : PathValues();
  std::vector<Place> places;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!folders.contains(columns[i].name)) places.push_back(plan.of_expected[i]);
  }
  if (width == 0 || width == places.size() || (file.expected.nameless && width < places.size()))
    return places;
  throw Error(
      Code::kInvalid,
      "cannot read {}, line 1: it has no header and {} values, but there are {} columns; {}",
      file.url, width, places.size(),
      file.expected.declared ? "make the structure agree" : kInferenceRemedy);
}

class TextReader final : public Reader {
 public:
  TextReader(arrow::MemoryPool* pool, std::shared_ptr<Blocks> blocks)
      : pool_(pool), blocks_(std::move(blocks)) {}

  Shape Infer(bool all_rows) override {
    const Layout& layout = blocks_->file()->layout;
    Shape shape{.kind = Kind::kStruct, .nameless = !layout.dialect.json && layout.names.empty()};
    for (size_t i = 0; i < layout.width; ++i) {
      shape.members.push_back({.name = shape.nameless ? Format("c{}", i + 1) : layout.names[i]});
    }
    int64_t rows = 0;
    const auto wants_more = [&] { return all_rows || rows < kSampleRows; };
    for (size_t bytes = 0; wants_more() && (all_rows || bytes < kSampleBytes);) {
      const std::optional<Block> block = blocks_->Next();
      if (!block) break;
      bytes += block->text.size();
      block->ForEachRow([&](const Record& row) {
        layout.dialect.json ? ObserveJson(row, 0, shape, /*is_row=*/true)
                            : ObserveCells(row, layout.notation, shape.members);
        ++rows;
        return wants_more();
      });
    }
    return shape;
  }

  bool typed() const override { return false; }

  void Select(std::vector<table::Field> wanted) override {
    const TextFile& file = *blocks_->file();
    Plan plan{.wanted = {std::move(wanted)}, .pool = pool_};
    plan.schema = table::ToArrow(plan.wanted);
    plan.of_expected.resize(file.expected.columns.size());
    for (size_t i = 0; i < plan.wanted.fields.size(); ++i) {
      if (const Place known = FindName(file.expected.columns, plan.wanted.fields[i].name))
        plan.of_expected[*known] = i;
    }
    if (!file.layout.dialect.json) {
      plan.of_cells =
          file.layout.names.empty() ? PlaceByPosition(file, plan) : PlaceByName(file, plan);
    }
    plan_ = std::make_shared<Plan>(std::move(plan));
  }

  Part NextPart() override {
    if (!blocks_) return nullptr;
    // Decompressing here would hold up the other files.
    if (blocks_->file()->options.compression != Compression::kNone) {
      return [blocks = std::exchange(blocks_, nullptr), plan = plan_] {
        const std::optional<Block> block = blocks->Next();
        return block ? Decoder(*block, *plan).Run() : nullptr;
      };
    }
    std::optional<Block> next = blocks_->Next();
    if (!next) return nullptr;
    return [next = std::move(next), plan = plan_]() mutable {
      const std::optional<Block> block = std::exchange(next, std::nullopt);
      return block ? Decoder(*block, *plan).Run() : nullptr;
    };
  }

 private:
  arrow::MemoryPool* pool_;
  std::shared_ptr<Blocks> blocks_;
  std::shared_ptr<const Plan> plan_;
};

}  // namespace

std::unique_ptr<Reader> OpenText(const storage::Env& env, std::string url, Stream stream,
                                 const Options& options, const Expected& expected) {
  return std::make_unique<TextReader>(
      env.memory.pool(),
      std::make_shared<Blocks>(std::move(url), std::move(stream), options, expected));
}

}  // namespace tarn::files
