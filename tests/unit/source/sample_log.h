#pragma once

#include <arrow/memory_pool.h>

#include <string>
#include <vector>

#include "source/mysql/binlog.h"

// A small binary log, and a decoder that follows its table.
namespace tarn::source::mysql::test {

template <typename... Parts>
std::string Pack(const Parts&... parts) {
  std::string bytes;
  const auto add = [&]<typename Part>(const Part& part) {
    if constexpr (std::is_arithmetic_v<Part>) {
      AppendLittleEndian(bytes, part);
    } else {
      bytes += part;
    }
  };
  (add(parts), ...);
  return bytes;
}

inline std::string Sized(const std::string& bytes) {
  return static_cast<char>(bytes.size()) + bytes;
}

// {"a": [1]}
inline std::string SampleJson() {
  return Pack('\0', uint16_t{1}, uint16_t{19}, uint16_t{11}, uint16_t{1}, '\2', uint16_t{12}, 'a',
              uint16_t{1}, uint16_t{7}, '\5', int16_t{1});
}

inline Shape SampleShape() {
  const auto column = [](const char* name, const char* type) {
    const std::vector<Token> tokens = Tokenize(type, {});
    Cursor in(tokens);
    return ShapeColumn{name, ReadType(in, {}), name == std::string("id")};
  };
  return {{"s", "t"},
          {column("id", "int"), column("name", "varchar(9)"), column("price", "decimal(4,2)"),
           column("at", "datetime(2)"), column("size", "enum('s', 'l')"), column("doc", "json")}};
}

class SampleLog {
 public:
  SampleLog() {
    Add(EventType::kRotate, Pack(uint64_t{4}, "log.000001"));
    Add(EventType::kFormat, "");
  }

  void Begin(int64_t number) {
    Add(EventType::kGtid, Pack('\0', std::string(16, 'u'), number, std::string(24, '\0')));
  }
  void Statement(const std::string& sql) {
    const std::string strict = Pack('\1', uint64_t{1} << 21);
    Add(EventType::kQuery,
        Pack(uint64_t{0}, '\1', uint16_t{0}, uint16_t{9}, strict, 's', '\0', sql));
  }
  void Insert(int32_t id) {
    const std::string table = Pack(uint32_t{7}, uint16_t{0}, uint16_t{0});
    std::string names;
    for (const ShapeColumn& column : SampleShape().columns) names += Sized(column.name);
    Add(EventType::kTableMap,
        Pack(table, Sized("s"), '\0', Sized("t"), '\0', Sized("\x03\x0f\xf6\x12\xfe\xf5"),
             Sized(Pack(uint16_t{36}, "\4\2\2\xf7\1\4")), '\0', '\2', Sized("\x2d"), '\4',
             Sized(names), '\6', Sized(Pack('\2', Sized("s"), Sized("l")))));
    Add(EventType::kWriteRows, Pack(table, uint16_t{2}, '\6', '\x3f', '\0', id, Sized("x"),
                                    "\x81\x32", "\x99\xa5\x44\x31\x05\x32", '\2',
                                    static_cast<uint32_t>(SampleJson().size()), SampleJson()));
  }
  void Transaction(int32_t id) {
    Begin(id);
    Statement("BEGIN");
    Insert(id);
    Add(EventType::kXid, Pack(uint64_t{0}));
  }
  void Add(EventType type, const std::string& body) {
    const auto size = static_cast<uint32_t>(body.size() + 19);
    if (type != EventType::kRotate) end_ += size;
    events.push_back(Pack(uint32_t{1}, static_cast<uint8_t>(type), uint32_t{1}, size,
                          type == EventType::kRotate ? 0 : end_, uint16_t{0}, body));
  }
  Position head() const { return Position{end_}; }

  std::vector<std::string> events;

 private:
  uint32_t end_ = 4;
};

struct SampleReader {
  explicit SampleReader(Position from = {}, const GtidSet& known = {})
      : decoder(around, from, {{.first_file = "log.000001"}, {}, known}) {
    decoder.tables().Follow(MakeTable({"s", "t"}, SampleShape(), options), Position{});
  }

  void Read(std::string_view event, std::optional<Position> limit = {}) {
    stopped = stopped || !decoder.Decode(event, limit);
    while (decoder.Unpack()) {
    }
  }

  Charsets charsets{
      {{45, {"", "utf8mb4"}}, {8, {"", "sjis"}}, {54, {"", "utf16"}}, {63, {"", "binary"}}},
      [](const std::string&, const std::vector<std::string>& same) { return same; }};
  TypeOptions options;
  Cascades cascades;
  Surroundings around{arrow::default_memory_pool(), charsets, options, cascades,
                      [](const mysql::Statement&) {}};
  BinlogDecoder decoder;
  bool stopped = false;
};

}  // namespace tarn::source::mysql::test
