#include "engine/bridge/batch_builder.h"

#include <arrow/array/data.h>
#include <arrow/buffer_builder.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <array>
#include <duckdb/common/types/uuid.hpp>
#include <utility>

#include "base/arrow_status.h"
#include "table/arrow_schema.h"

namespace tarn::engine {
namespace {

using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::PhysicalType;
using duckdb::Vector;
using table::TypeKind;

constexpr int64_t kBatchRows = 32'768;
constexpr int64_t kBatchBytes = 2 << 20;
constexpr int64_t kRowBytes = 1 << 30;  // Well within Arrow's and Parquet's 32-bit lengths.

void FlattenAll(Vector& values, idx_t count) {
  values.Flatten(count);
  if (values.GetType().InternalType() == PhysicalType::LIST) {
    FlattenAll(duckdb::ListVector::GetEntry(values), duckdb::ListVector::GetListSize(values));
  } else if (values.GetType().InternalType() == PhysicalType::STRUCT) {
    for (const auto& member : duckdb::StructVector::GetEntries(values)) FlattenAll(*member, count);
  }
}

// About what these rows take in Arrow.
int64_t Bytes(Vector& values, idx_t begin, idx_t end) {
  const PhysicalType type = values.GetType().InternalType();
  const duckdb::ValidityMask& valid = FlatVector::Validity(values);
  const auto count = static_cast<int64_t>(end - begin);
  int64_t bytes = 0;
  if (type == PhysicalType::STRUCT) {
    for (const auto& member : duckdb::StructVector::GetEntries(values)) {
      bytes += Bytes(*member, begin, end);
    }
    return bytes;
  }
  if (type == PhysicalType::VARCHAR) {
    const auto* texts = FlatVector::GetData<duckdb::string_t>(values);
    for (idx_t row = begin; row < end; ++row) {
      if (valid.RowIsValid(row)) bytes += static_cast<int64_t>(texts[row].GetSize());
    }
  } else if (type == PhysicalType::LIST) {
    const auto* lists = FlatVector::GetData<duckdb::list_entry_t>(values);
    for (idx_t row = begin; row < end; ++row) {
      if (!valid.RowIsValid(row)) continue;
      const auto [offset, length] = lists[row];
      bytes += Bytes(duckdb::ListVector::GetEntry(values), offset, offset + length);
    }
  } else {
    return count * static_cast<int64_t>(duckdb::GetTypeIdSize(type));
  }
  return bytes + (count * 4);
}

}  // namespace

class BatchBuilder::Column {
 public:
  Column(const table::Field& field, std::string path, std::shared_ptr<arrow::DataType> type,
         arrow::MemoryPool* pool)
      : kind_(field.type.kind),
        required_(field.required),
        path_(std::move(path)),
        type_(std::move(type)),
        valid_(pool),
        bits_(pool),
        offsets_(pool),
        data_(pool) {
    if (kind_ == TypeKind::kMap) {
      const table::Field entries{
          .type = {.kind = TypeKind::kStruct, .children = field.type.children}};
      children_.emplace_back(entries, path_, type_->field(0)->type(), pool);
      return;
    }
    for (const table::Field& child : field.type.children) {
      const auto& child_type = type_->field(static_cast<int>(children_.size()))->type();
      children_.emplace_back(child, path_ + "." + child.name, child_type, pool);
    }
  }

  // `parent` says which of the rows lie in a struct that is not NULL.
  void Append(Vector& values, idx_t begin, idx_t end, const duckdb::ValidityMask& parent) {
    const duckdb::ValidityMask& own = FlatVector::Validity(values);
    const auto count = static_cast<int64_t>(end - begin);
    Check(valid_.Reserve(count));
    if (own.AllValid() && parent.AllValid()) {
      valid_.UnsafeAppend(count, true);
    } else {
      // Arrow wants some value in a required member even of a NULL struct.
      for (idx_t row = begin; row < end; ++row) {
        valid_.UnsafeAppend(parent.RowIsValid(row) ? own.RowIsValid(row) : required_);
      }
    }
    AppendValues(values, begin, end);
  }

  std::shared_ptr<arrow::ArrayData> Finish() {
    const int64_t length = valid_.length();
    const int64_t nulls = valid_.false_count();
    arrow::BufferVector buffers{Unwrap(valid_.Finish())};
    if (nulls == 0) buffers[0] = nullptr;
    const bool text = kind_ == TypeKind::kString || kind_ == TypeKind::kBinary;
    if (text || kind_ == TypeKind::kList || kind_ == TypeKind::kMap) {
      Check(offsets_.Append(static_cast<int32_t>(text ? data_.length() : children_[0].length())));
      buffers.push_back(Unwrap(offsets_.Finish()));
    }
    if (kind_ == TypeKind::kBoolean) {
      buffers.push_back(Unwrap(bits_.Finish()));
    } else if (children_.empty()) {
      buffers.push_back(Unwrap(data_.Finish()));
    }
    arrow::ArrayDataVector children;
    for (Column& child : children_) children.push_back(child.Finish());
    return arrow::ArrayData::Make(type_, length, std::move(buffers), std::move(children), nulls);
  }

 private:
  int64_t length() const { return valid_.length(); }

  void AppendValues(Vector& values, idx_t begin, idx_t end) {
    switch (values.GetType().InternalType()) {
      case PhysicalType::BOOL:
        return AppendBits(values, begin, end);
      case PhysicalType::VARCHAR:
        if (kind_ == TypeKind::kFixed) return AppendFixed(values, begin, end);
        return AppendText(values, begin, end);
      case PhysicalType::LIST:
        return AppendLists(values, begin, end);
      case PhysicalType::STRUCT:
        for (size_t i = 0; i < children_.size(); ++i) {
          children_[i].Append(*duckdb::StructVector::GetEntries(values)[i], begin, end,
                              FlatVector::Validity(values));
        }
        return;
      case PhysicalType::INT16:
        return AppendNumbers<int16_t>(values, begin, end);
      case PhysicalType::INT32:
        return AppendNumbers<int32_t>(values, begin, end);
      case PhysicalType::INT64:
        return AppendNumbers<int64_t>(values, begin, end);
      case PhysicalType::FLOAT:
        return AppendAs<float, float>(values, begin, end, std::identity());
      case PhysicalType::DOUBLE:
        return AppendAs<double, double>(values, begin, end, std::identity());
      default:
        return AppendWide(values, begin, end);
    }
  }

  // The slot of a NULL is zeroed: it may be a required member's, and is then read.
  template <typename From, typename To, typename Convert>
  void AppendAs(Vector& values, idx_t begin, idx_t end, const Convert& convert) {
    const From* from = FlatVector::GetData<From>(values);
    const duckdb::ValidityMask& valid = FlatVector::Validity(values);
    const auto bytes = static_cast<int64_t>((end - begin) * sizeof(To));
    Check(data_.Reserve(bytes));
    To* to = data_.mutable_data_as<To>() + (static_cast<size_t>(data_.length()) / sizeof(To));
    if (valid.AllValid()) {
      for (idx_t row = begin; row < end; ++row) *to++ = convert(from[row]);
    } else {
      for (idx_t row = begin; row < end; ++row) {
        *to++ = valid.RowIsValid(row) ? To(convert(from[row])) : To();
      }
    }
    data_.UnsafeAdvance(bytes);
  }

  template <typename Number>
  void AppendNumbers(Vector& values, idx_t begin, idx_t end) {
    if (kind_ == TypeKind::kDecimal) {
      AppendAs<Number, table::Int128>(values, begin, end, std::identity());
    } else {
      AppendAs<Number, Number>(values, begin, end, std::identity());
    }
  }

  void AppendWide(Vector& values, idx_t begin, idx_t end) {
    using duckdb::hugeint_t;
    using Uuid = std::array<uint8_t, table::kUuidBytes>;
    if (kind_ == TypeKind::kDecimal) {
      AppendAs<hugeint_t, table::Int128>(values, begin, end, [](const hugeint_t& value) {
        return (value.upper * (table::Int128{1} << 64U)) + value.lower;
      });
      return;
    }
    AppendAs<hugeint_t, Uuid>(values, begin, end, [](const hugeint_t& value) {
      Uuid bytes;
      duckdb::BaseUUID::ToBlob(value, bytes.data());
      return bytes;
    });
  }

  void AppendBits(Vector& values, idx_t begin, idx_t end) {
    const bool* from = FlatVector::GetData<bool>(values);
    const duckdb::ValidityMask& valid = FlatVector::Validity(values);
    Check(bits_.Reserve(static_cast<int64_t>(end - begin)));
    for (idx_t row = begin; row < end; ++row)
      bits_.UnsafeAppend(valid.RowIsValid(row) && from[row]);
  }

  void AppendText(Vector& values, idx_t begin, idx_t end) {
    const auto* texts = FlatVector::GetData<duckdb::string_t>(values);
    const duckdb::ValidityMask& valid = FlatVector::Validity(values);
    Check(offsets_.Reserve(static_cast<int64_t>(end - begin)));
    Check(data_.Reserve(Bytes(values, begin, end)));
    for (idx_t row = begin; row < end; ++row) {
      offsets_.UnsafeAppend(static_cast<int32_t>(data_.length()));
      if (!valid.RowIsValid(row)) continue;
      data_.UnsafeAppend(texts[row].GetData(), static_cast<int64_t>(texts[row].GetSize()));
    }
  }

  void AppendFixed(Vector& values, idx_t begin, idx_t end) {
    const auto* texts = FlatVector::GetData<duckdb::string_t>(values);
    const int64_t width = type_->byte_width();
    for (idx_t row = begin; row < end; ++row) {
      if (FlatVector::IsNull(values, row)) {
        Check(data_.Append(width, 0));
      } else if (static_cast<int64_t>(texts[row].GetSize()) == width) {
        Check(data_.Append(texts[row].GetData(), width));
      } else {
        throw Error(Code::kInvalid, "the column {} takes exactly {} bytes, but a value has {}",
                    path_, width, texts[row].GetSize());
      }
    }
  }

  void AppendLists(Vector& values, idx_t begin, idx_t end) {
    const auto* lists = FlatVector::GetData<duckdb::list_entry_t>(values);
    Column& child = children_[0];
    duckdb::list_entry_t run(0, 0);  // Items that lie together are copied together.
    const auto copy_run = [&] {
      if (run.length == 0) return;
      child.Append(duckdb::ListVector::GetEntry(values), run.offset, run.offset + run.length, {});
    };
    Check(offsets_.Reserve(static_cast<int64_t>(end - begin)));
    for (idx_t row = begin; row < end; ++row) {
      offsets_.UnsafeAppend(
          static_cast<int32_t>(child.length() + static_cast<int64_t>(run.length)));
      if (FlatVector::IsNull(values, row) || lists[row].length == 0) continue;
      if (lists[row].offset == run.offset + run.length) {
        run.length += lists[row].length;
      } else {
        copy_run();
        run = lists[row];
      }
    }
    copy_run();
  }

  TypeKind kind_;
  bool required_;
  std::string path_;
  std::shared_ptr<arrow::DataType> type_;
  arrow::TypedBufferBuilder<bool> valid_;
  arrow::TypedBufferBuilder<bool> bits_;
  arrow::TypedBufferBuilder<int32_t> offsets_;
  arrow::BufferBuilder data_;
  std::vector<Column> children_;  // A map has one, for its entries.
};

BatchBuilder::BatchBuilder(const table::Schema& schema, arrow::MemoryPool* pool, Emit emit)
    : schema_(table::ToArrow(schema)), emit_(std::move(emit)) {
  for (const table::Field& field : schema.fields) {
    const auto& type = schema_->field(static_cast<int>(columns_.size()))->type();
    columns_.emplace_back(field, field.name, type, pool);
  }
}

BatchBuilder::~BatchBuilder() = default;

void BatchBuilder::Append(duckdb::DataChunk& rows) {
  if (rows.size() == 0) return;
  for (Vector& values : rows.data) FlattenAll(values, rows.size());
  Append(rows, 0, rows.size());
}

void BatchBuilder::Append(duckdb::DataChunk& rows, idx_t begin, idx_t end) {
  int64_t bytes = 0;
  for (Vector& values : rows.data) bytes += Bytes(values, begin, end);
  if (bytes > 4 * kBatchBytes && end - begin > 1) {
    const idx_t middle = begin + ((end - begin) / 2);
    Append(rows, begin, middle);
    Append(rows, middle, end);
    return;
  }
  if (bytes > kRowBytes) {
    throw Error(Code::kInvalid, "a row has {} bytes, and the limit is 1 GiB; split it", bytes);
  }
  for (size_t i = 0; i < columns_.size(); ++i) columns_[i].Append(rows.data[i], begin, end, {});
  rows_ += static_cast<int64_t>(end - begin);
  bytes_ += bytes;
  if (rows_ >= kBatchRows || bytes_ >= kBatchBytes) Flush();
}

void BatchBuilder::Flush() {
  if (rows_ == 0) return;
  arrow::ArrayDataVector arrays;
  for (Column& column : columns_) arrays.push_back(column.Finish());
  emit_(arrow::RecordBatch::Make(schema_, std::exchange(rows_, 0), std::move(arrays)),
        std::exchange(bytes_, 0));
}

}  // namespace tarn::engine
