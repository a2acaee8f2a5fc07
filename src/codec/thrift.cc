#include "codec/thrift.h"

#include <algorithm>

#include "base/error.h"

namespace tarn::codec {
namespace {

enum Type : uint8_t {
  kStop,
  kTrue,
  kFalse,
  kByte,
  kI16,
  kI32,
  kI64,
  kDouble,
  kBinary,
  kList,
  kSet,
  kMap,
  kStruct,
};

constexpr int kMaxDepth = 32;

[[noreturn]] void Fail() { throw Error(Code::kCorrupt, "its Thrift metadata is damaged"); }

std::string_view TakeBytes(std::string_view& bytes, uint64_t count) {
  if (count > bytes.size()) Fail();
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

uint8_t TakeByte(std::string_view& bytes) { return static_cast<uint8_t>(TakeBytes(bytes, 1)[0]); }

uint64_t TakeUnsigned(std::string_view& bytes) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = TakeByte(bytes);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  Fail();
}

int64_t TakeSigned(std::string_view& bytes) {
  const uint64_t value = TakeUnsigned(bytes);
  return static_cast<int64_t>((value >> 1U) ^ (0 - (value & 1U)));
}

void AppendSigned(int64_t number, std::string& bytes) {
  uint64_t value = (static_cast<uint64_t>(number) << 1U) ^ (number < 0 ? ~uint64_t{0} : 0);
  for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
  bytes += static_cast<char>(value);
}

// Returns the field's type, and turns `id` from that of the field before into its own.
uint8_t TakeFieldHeader(std::string_view& bytes, int64_t& id) {
  const uint8_t header = TakeByte(bytes);
  if (header == kStop) return kStop;
  id = (header >> 4U) == 0 ? TakeSigned(bytes) : id + (header >> 4U);
  if ((header & 15U) == kStop || id < INT16_MIN || id > INT16_MAX) Fail();
  return header & 15U;
}

// Returns the type of the elements, and their number.
std::pair<uint8_t, uint64_t> TakeListHeader(std::string_view& bytes) {
  const uint8_t header = TakeByte(bytes);
  return {header & 15U, (header >> 4U) == 15 ? TakeUnsigned(bytes) : header >> 4U};
}

// Parquet has no maps.
void Skip(std::string_view& bytes, uint8_t type, int depth) {
  if (depth > kMaxDepth) Fail();
  if (type == kTrue || type == kFalse) return;
  if (type == kByte || type == kDouble) {
    TakeBytes(bytes, type == kByte ? 1 : sizeof(double));
  } else if (type >= kI16 && type <= kI64) {
    TakeUnsigned(bytes);
  } else if (type == kBinary) {
    TakeBytes(bytes, TakeUnsigned(bytes));
  } else if (type == kList || type == kSet) {
    auto [element, count] = TakeListHeader(bytes);
    if (element == kTrue || element == kFalse) element = kByte;
    for (uint64_t i = 0; i < count; ++i) Skip(bytes, element, depth + 1);
  } else if (type == kStruct) {
    int64_t id = 0;
    while (const uint8_t member = TakeFieldHeader(bytes, id)) Skip(bytes, member, depth + 1);
  } else {
    Fail();
  }
}

}  // namespace

ThriftStruct ThriftStruct::Take(std::string_view& bytes) {
  ThriftStruct result;
  int64_t id = 0;
  while (const uint8_t type = TakeFieldHeader(bytes, id)) {
    const std::string_view start = bytes;
    Skip(bytes, type, 0);
    result.fields_.push_back({id, type, std::string(start.substr(0, start.size() - bytes.size()))});
  }
  return result;
}

void ThriftStruct::AppendTo(std::string& bytes) const {
  int64_t last = 0;
  for (const Field& field : fields_) {
    const bool near = field.id > last && field.id - last <= 15;
    bytes += static_cast<char>((near ? (field.id - last) * 16 : 0) + field.type);
    if (!near) AppendSigned(field.id, bytes);
    bytes += field.value;
    last = field.id;
  }
  bytes += static_cast<char>(kStop);
}

int64_t ThriftStruct::Integer(int id) const {
  std::string_view bytes = fields_[Require(id, kI16, kI64)].value;
  return TakeSigned(bytes);
}

std::optional<bool> ThriftStruct::Boolean(int id) const {
  if (!Has(id)) return std::nullopt;
  return fields_[Require(id, kTrue, kFalse)].type == kTrue;
}

ThriftStruct ThriftStruct::Struct(int id) const {
  std::string_view bytes = fields_[Require(id, kStruct, kStruct)].value;
  return Take(bytes);
}

void ThriftStruct::SetInteger(int id, int64_t value) {
  std::string& bytes = fields_[Require(id, kI16, kI64)].value;
  bytes.clear();
  AppendSigned(value, bytes);
}

void ThriftStruct::SetStruct(int id, const ThriftStruct& value) {
  std::string& bytes = fields_[Require(id, kStruct, kStruct)].value;
  bytes.clear();
  value.AppendTo(bytes);
}

void ThriftStruct::EditEach(int list_id, const std::function<void(ThriftStruct&)>& edit) {
  std::string& list = fields_[Require(list_id, kList, kList)].value;
  std::string_view rest = list;
  const auto [type, count] = TakeListHeader(rest);
  if (count > 0 && type != kStruct) Fail();
  std::string edited = list.substr(0, list.size() - rest.size());
  for (uint64_t i = 0; i < count; ++i) {
    ThriftStruct element = Take(rest);
    edit(element);
    element.AppendTo(edited);
  }
  list = std::move(edited);
}

void ThriftStruct::Erase(int id) {
  std::erase_if(fields_, [id](const Field& field) { return field.id == id; });
}

const ThriftStruct::Field* ThriftStruct::Find(int id) const {
  const auto found = std::ranges::find(fields_, id, &Field::id);
  return found == fields_.end() ? nullptr : &*found;
}

size_t ThriftStruct::Require(int id, uint8_t lowest_type, uint8_t highest_type) const {
  const Field* field = Find(id);
  if (field == nullptr || field->type < lowest_type || field->type > highest_type) Fail();
  return static_cast<size_t>(field - fields_.data());
}

}  // namespace tarn::codec
