#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "source/mysql/gtid_set.h"
#include "source/mysql/statements.h"

namespace tarn::source::mysql {

enum class EventType : uint8_t {
  kQuery = 2,
  kRotate = 4,
  kFormat = 15,
  kXid = 16,
  kLoadQuery = 18,
  kTableMap = 19,
  kWriteRowsV1 = 23,
  kUpdateRowsV1 = 24,
  kDeleteRowsV1 = 25,
  kIncident = 26,
  kHeartbeat = 27,
  kWriteRows = 30,
  kUpdateRows = 31,
  kDeleteRows = 32,
  kGtid = 33,
  kAnonymousGtid = 34,
  kXaPrepare = 38,
  kPartialUpdateRows = 39,
  kPayload = 40,
  kTaggedGtid = 42,
};

// The parsers here throw Code::kCorrupt.
struct Event {
  static Event Parse(std::string_view bytes);  // Without a checksum.

  bool starts_transaction() const;
  bool has_rows() const;
  bool is_ignorable() const;  // It changes no row, or says that a reader may pass it over.

  uint32_t seconds = 0;
  EventType type{};
  uint32_t size = 0;  // In its file.
  uint32_t end = 0;   // The low bits of its end's offset there, or 0.
  uint16_t flags = 0;
  std::string_view body;
};

struct TransactionStart {
  std::optional<Gtid> gtid;
  Instant committed;
};
TransactionStart ReadStart(const Event& event);

struct Query {
  Session session;
  uint32_t collation = 0;  // Of the text.
  std::string_view text;
};
Query ReadQuery(const Event& event);

// The events of a compressed transaction, which may be far larger than memory.
class Payload {
 public:
  explicit Payload(std::string body);
  Payload(const Payload&) = delete;
  Payload& operator=(const Payload&) = delete;
  ~Payload();

  std::string_view Next();  // Valid until the next call. Empty at the end.

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tarn::source::mysql
