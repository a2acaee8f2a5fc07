#include "source/mysql/alter.h"
#include "source/mysql/json.h"
#include "source/postgres/pgoutput.h"
#include "source/sample_log.h"
#include "target.h"

namespace tarn::fuzz {
namespace {

namespace mysql = source::mysql;
namespace postgres = source::postgres;
using mysql::test::Pack;
using mysql::test::Sized;

// An input is some messages, each after its size in one byte.
std::string Join(const std::vector<std::string>& messages) {
  std::string input;
  for (const std::string& message : messages) input += Sized(message);
  return input;
}

template <typename Visit>
void Split(std::string_view input, const Visit& visit) {
  for (mysql::ByteReader in(input); !in.empty();) visit(in.Bytes(in.Byte()));
}

std::vector<std::string> Logs() {
  mysql::test::SampleLog log;
  log.Transaction(1);
  log.Begin(2);
  log.Statement("XA START X'61',X'',1");
  log.Insert(2);
  log.Add(mysql::EventType::kXaPrepare, Pack('\1'));
  log.Begin(3);
  log.Statement("ALTER TABLE t ADD n int DEFAULT 1");
  mysql::test::SampleLog inner;
  inner.Statement("COMMIT");
  log.Begin(4);
  log.Add(mysql::EventType::kPayload,
          Pack('\2', Sized(Pack('\xfc', uint16_t{255})), '\0', inner.events.back()));
  return {Join(log.events)};
}

void ReadLog(std::string_view input) {
  mysql::test::SampleReader reader;
  Split(input, [&](std::string_view event) { reader.Read(event); });
  reader.decoder.tables().Take();
}

std::vector<std::string> Documents() {
  return {Sized(mysql::test::SampleJson()) +
              Pack('\1', Sized("$.\"a\"[last-1]"), Sized(Pack('\x0b', 0.5))),
          Sized(Pack("\x0f\xf6", Sized("\4\2\x81\x32"))),
          Sized(Pack("\x0f\x0c", Sized(Pack(int64_t{1} << 50))))};
}

void ReadDocument(std::string_view input) {
  mysql::ByteReader in(input);
  const std::string_view binary = in.Bytes(in.Byte());
  mysql::JsonText(binary, in.rest());
}

std::vector<std::string> Statements() {
  return {
      "ALTER TABLE s.`t` ADD (a decimal(4,1) NOT NULL DEFAULT -1.5, b enum('x') NOT NULL), DROP "
      "doc",
      "ALTER TABLE t CHANGE name n text AFTER at, ADD d datetime(1) DEFAULT '2020-01-01' FIRST",
      "/*!50100 RENAME TABLE t TO u, a TO b */ -- x"};
}

void ApplyStatement(std::string_view sql) {
  const mysql::Session session{"s", {1U << 21}};
  const source::TypeOptions options;
  const auto table = mysql::MakeTable({"s", "t"}, mysql::test::SampleShape(), options);
  for (const mysql::Effect& effect : mysql::ReadStatement(sql, session).effects) {
    if (effect.unclear) continue;
    const source::Reshape reshape = mysql::Alter(*table, effect, session.mode, options);
    TARN_CHECK(reshape.origins.size() == reshape.table->columns.size());
  }
}

std::shared_ptr<postgres::Relation> SampleRelation() {
  using enum table::TypeKind;
  using postgres::Form;
  auto relation = std::make_shared<postgres::Relation>();
  relation->check_text = true;
  relation->leaves = {{7}};
  for (const postgres::ValueType& value :
       std::vector<postgres::ValueType>{{Form::kInt4, {kInt}},
                                        {Form::kNumeric, {kDecimal, 9, 2}},
                                        {Form::kTimestamp, {kTimestampTz}},
                                        {Form::kText, {kString}, true},
                                        {Form::kJsonb, {kString}},
                                        {Form::kTime, {kString}},
                                        {Form::kUuid, {kUuid}},
                                        {Form::kDate, {kDate}}}) {
    const auto number = static_cast<int16_t>(relation->columns.size() + 1);
    relation->columns.push_back({std::to_string(number), value.ColumnType(), number == 1});
    relation->attributes.push_back({.number = number, .value = value});
  }
  return relation;
}

std::vector<std::string> Streams() {
  const auto big = [](auto value) { return Pack(postgres::SwapBytes(value)); };
  const auto row = [&](char kind, const std::vector<std::string>& cells) {
    std::string bytes = big(int16_t{8});
    for (const std::string& cell : cells)
      bytes += kind + big(static_cast<int32_t>(cell.size())) + cell;
    return bytes;
  };
  std::string relation = Pack('R', big(7), '\0', '\0', 'd', big(int16_t{8}));
  for (char name = '1'; name <= '8'; ++name) relation += Pack('\1', name, '\0', 0, -1);
  const std::string text = row('t', {"1", "-1.5", "2020-01-01 00:00:00.5+00", "{a,\"b\",NULL}",
                                     "{}", "01:00:00", std::string(32, 'a'), "0001-01-01 BC"});
  const std::string binary =
      row('b', {big(1), Pack(big(int16_t{1}), 0, int16_t{0}, big(int16_t{5})), big(int64_t{1}),
                Pack(big(1), 0, 0, big(1), big(1), big(1), 'a'), "\1{}", big(int64_t{1}),
                std::string(16, 'a'), big(1)});
  return {Join({relation, Pack('B', int64_t{0}, int64_t{0}, 0), Pack('I', big(7), 'N', text),
                Pack('D', big(7), 'O', binary), Pack('U', big(7), 'N', binary),
                Pack('T', big(1), '\0', big(7)),
                Pack('C', '\0', int64_t{0}, big(int64_t{9}), int64_t{0})})};
}

void ReadStream(std::string_view input) {
  postgres::PgoutputDecoder decoder(
      {}, arrow::default_memory_pool(), [](postgres::Oid) { return std::set<postgres::Oid>(); },
      [](const postgres::Relation&) { return std::optional<source::Reshape>(); });
  decoder.Follow(SampleRelation(), {});
  Split(input, [&](std::string_view message) { decoder.Decode(message); });
  decoder.Take();
}

}  // namespace

Targets SourceTargets() {
  return {{"binlog", {Logs, ReadLog}},
          {"mysql_json", {Documents, ReadDocument}},
          {"mysql_statement", {Statements, ApplyStatement}},
          {"pgoutput", {Streams, ReadStream}}};
}

}  // namespace tarn::fuzz
