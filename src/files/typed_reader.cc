#include "files/typed_reader.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "codec/avro_reader.h"
#include "codec/orc_reader.h"
#include "codec/parquet_io.h"
#include "codec/parquet_reader.h"
#include "files/conform.h"
#include "files/streams.h"
#include "scan/values.h"
#include "table/arrow_schema.h"

namespace tarn::files {
namespace {

constexpr int64_t kWholeBytes = 1 << 20;  // Such a file takes one request in all.
constexpr int64_t kFooterBytes = 64 << 10;

Shape ShapeOf(const table::Field& field) {
  Shape shape{.name = field.name,
              .kind = field.type.kind,
              .precision = field.type.precision,
              .scale = field.type.scale};
  for (const table::Field& child : field.type.children) shape.members.push_back(ShapeOf(child));
  return shape;
}

bool HasNanoseconds(const arrow::DataType& type) {
  const auto* time = dynamic_cast<const arrow::TimestampType*>(&type);
  return (time != nullptr && time->unit() == arrow::TimeUnit::NANO) ||
         std::ranges::any_of(type.fields(),
                             [](const auto& field) { return HasNanoseconds(*field->type()); });
}

struct OpenFile {
  std::shared_ptr<arrow::RecordBatch> Next() {
    const std::shared_ptr<arrow::RecordBatch> batch = rows->Next().rows;
    if (!batch) return nullptr;
    arrow::ArrayDataVector columns;
    for (size_t i = 0; i < wanted.fields.size(); ++i) {
      const table::Field& field = wanted.fields[i];
      const auto place = std::ranges::find(selected, places[i]);
      try {
        columns.push_back(
            place == selected.end()
                ? scan::Repeat(field.write_default, table::ToArrow(field.type), batch->num_rows(),
                               pool)
                : Conform(batch->column_data(static_cast<int>(place - selected.begin())),
                          field.type, pool));
        if (field.required && columns.back()->GetNullCount() > 0) {
          throw Error(Code::kInvalid, "it holds NULL, but is declared NOT NULL");
        }
      } catch (const Error& error) {
        throw Error(Code::kInvalid, "cannot read column {} of {} as {}: {}", field.name,
                    object->info().url, table::ToString(field.type), error.what());
      }
    }
    return arrow::RecordBatch::Make(table::ToArrow(wanted), batch->num_rows(), std::move(columns));
  }

  std::shared_ptr<Object> object;
  arrow::MemoryPool* pool;
  std::unique_ptr<codec::FileReader> rows;
  table::Schema wanted;
  std::vector<int> places;  // In the file, of each that is wanted, or -1.
  std::vector<int> selected;
};

class TypedReader final : public Reader {
 public:
  TypedReader(const storage::Env& outer, std::shared_ptr<Object> object, FileFormat format,
              const Expected& expected)
      : file_(std::make_shared<OpenFile>(std::move(object), outer.memory.pool())),
        expected_(expected) {
    Object& bytes = *file_->object;
    const storage::Env env{bytes, outer.clock, outer.random, outer.memory, outer.threads};
    const int64_t size = bytes.info().size;
    if (size <= kWholeBytes) {
      bytes.Hold(0, size);
    } else if (format != FileFormat::kAvro) {
      constexpr int64_t kBlock = storage::DiskCache::kBlockBytes;
      bytes.Hold((size - kFooterBytes) / kBlock * kBlock, size);
    }
    if (format == FileFormat::kParquet) {
      file_->rows = codec::OpenParquet(env, url(), size);
    } else {
      file_->rows = format == FileFormat::kOrc ? codec::OpenOrc(env, url(), size)
                                               : codec::OpenAvro(env, url(), size, 0);
    }
    plain_parquet_ = format == FileFormat::kParquet && !file_->rows->HasRetiredCodec();
    shape_ = files::ShapeOf(*file_->rows->LogicalSchema());
  }

  Shape Infer(bool /*all_rows*/) override { return shape_; }
  bool typed() const override { return true; }

  void Select(std::vector<table::Field> wanted) override {
    const auto known = [&](const Shape& column) {
      return FindName(expected_.columns, column.name).has_value();
    };
    if (std::ranges::none_of(shape_.members, known)) expected_.MeetOnlyOthers(url());
    for (const Shape& column : shape_.members) {
      if (known(column)) continue;
      codec::GuardParquet("read", url(), [&] { expected_.MeetOther(url(), column.name); });
    }
    for (const table::Field& field : wanted) {
      const std::optional<size_t> place = PlaceOf(field);
      file_->places.push_back(place ? static_cast<int>(*place) : -1);
      if (place) file_->selected.push_back(static_cast<int>(*place));
      if (field.required) plain_parquet_ = false;  // Another reader would not check it.
    }
    file_->wanted.fields = std::move(wanted);
    std::ranges::sort(file_->selected);
    file_->rows->Select({.columns = file_->selected});
  }

  Part NextPart() override {
    if (std::exchange(given_, true)) return nullptr;
    return [file = file_] { return file->Next(); };
  }

  std::shared_ptr<Object> plain_parquet() const override {
    return plain_parquet_ ? file_->object : nullptr;
  }

 private:
  const std::string& url() const { return file_->object->info().url; }

  std::optional<size_t> PlaceOf(const table::Field& field) const {
    const std::optional<size_t> place = FindName(shape_.members, field.name);
    if (!place) return std::nullopt;
    const Shape& stored = shape_.members[*place];
    if (FindName(expected_.columns, stored.name) != FindName(expected_.columns, field.name))
      return std::nullopt;
    if (HasNanoseconds(*file_->rows->schema()->field(static_cast<int>(*place))->type())) {
      expected_.notice(
          "nanoseconds " + field.name,
          Format("the column {} has nanoseconds, which are cut to microseconds", field.name));
    }
    if (expected_.declared) return place;
    const Shape inferred = ShapeOf(field);
    if (Shape both = inferred; Merge(both, stored, Clash::kKeep) && both == inferred) return place;
    throw Error(Code::kInvalid,
                "cannot read {}: its column {} is {}, but {} in the first files; give a structure "
                "with a type for both",
                url(), field.name, table::ToString(ToType(stored)), table::ToString(field.type));
  }

  std::shared_ptr<OpenFile> file_;
  const Expected& expected_;
  Shape shape_;
  bool plain_parquet_ = false;
  bool given_ = false;
};

}  // namespace

std::unique_ptr<Reader> OpenTyped(const storage::Env& env, std::shared_ptr<Object> object,
                                  FileFormat format, const Expected& expected) {
  return std::make_unique<TypedReader>(env, std::move(object), format, expected);
}

}  // namespace tarn::files
