#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tarn::codec {

// A struct in Thrift's compact protocol, to change a few fields of and keep the rest, known or not.
// Damaged bytes, and a field of another type than is asked for, are Code::kCorrupt.
class ThriftStruct {
 public:
  static ThriftStruct Take(std::string_view& bytes);  // From their front.
  void AppendTo(std::string& bytes) const;

  bool Has(int id) const { return Find(id) != nullptr; }
  int64_t Integer(int id) const;
  std::optional<bool> Boolean(int id) const;
  ThriftStruct Struct(int id) const;

  void SetInteger(int id, int64_t value);  // It must be there, and keeps its width.
  void SetStruct(int id, const ThriftStruct& value);
  void EditEach(int list_id, const std::function<void(ThriftStruct&)>& edit);
  void Erase(int id);

 private:
  struct Field {
    int64_t id = 0;
    uint8_t type = 0;
    std::string value;  // As it is encoded.
  };

  const Field* Find(int id) const;
  size_t Require(int id, uint8_t lowest_type, uint8_t highest_type) const;

  std::vector<Field> fields_;
};

}  // namespace tarn::codec
