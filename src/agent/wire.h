#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/json_fields.h"
#include "iceberg/table_commit.h"

// What an agent and its server say to each other. docs/agents.md describes it.
namespace tarn::agent {

using iceberg::TableName;
using json::Json;

inline constexpr const char* kProtocol = "v1";  // A call is POST /agent/v1/NAME.
inline constexpr size_t kMaxMessageBytes = 64 << 20;
inline constexpr size_t kChunkBytes = 512 << 10;  // Of a file, in one call. Proxies take 1 MB.
inline constexpr Duration kPollInterval = std::chrono::milliseconds(500);
inline constexpr Duration kSilence = std::chrono::seconds(15);  // Then the server lets go of it.

// Every reply of the server has it. One without comes from a proxy, and proves nothing.
inline constexpr const char* kReplyHeader = "tarn-agent";

// The status of a reply to a call of a run that has ended, or that may have been made before.
inline constexpr int kRunIsOver = 410;

// A call or its reply: one line of JSON, and then any bytes.
struct Message {
  Json head = Json::object();
  std::string bytes;

  static Message Parse(std::string text);  // Code::kInvalid unless it starts with an object.
  std::string Encode() const;

  std::string Text(const char* key) const { return json::TextAt(head, key); }
  int64_t Integer(const char* key) const { return json::IntegerAt(head, key); }
  const Json& At(const char* key) const { return json::At(head, key); }
};

Json ToJson(const TableName& table);
TableName ToTableName(const Json& table);

}  // namespace tarn::agent
