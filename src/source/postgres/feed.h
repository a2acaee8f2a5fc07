#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "source/postgres/connection.h"
#include "source/postgres/message_queue.h"
#include "source/postgres/slot.h"
#include "source/source.h"

namespace tarn::source::postgres {

// Not of pgoutput. It holds a position up to which the messages so far are complete.
inline constexpr char kProgressMessage = 'k';

struct FeedOptions {
  std::string slot;
  std::string publication;
  bool binary = false;
  StreamOptions stream;
};

// Fetches a slot's pgoutput messages on a thread of its own. Near the head of the log it uses the
// streaming protocol. That costs the server a packet for each row, so when far behind it reads
// batches by SQL from a temporary copy of the slot. Transactions below `from` may be repeated.
class Feed {
 public:
  Feed(Address address, FeedOptions options, Position from, Position acknowledged);

  // Messages, each after its big-endian 32-bit length. Empty if none came within `wait`.
  std::string Next(Duration wait) { return queue_.Pop(wait); }
  void Acknowledge(Position position) { acknowledged_ = position; }
  std::vector<std::string> TakeNotes();
  // Stops fetching, and passes the last acknowledgement on unless `stop` comes first.
  void Close(const std::stop_token& stop);

 private:
  void Run(const std::stop_token& stop);
  int64_t BytesBehind();
  bool IsFarBehind();
  void RequireNoGap(const std::optional<SlotState>& slot) const;
  void Add(std::string_view message);
  void AddProgress(Position position);
  void Flush();
  void Note(std::string note);

  void Stream();
  void HandleStreamMessage(std::string_view message);
  void SendStatus();

  void ReadBacklog();
  bool ReadBatch(const std::string& copy);
  void AdvanceSlot();

  const Address address_;
  const FeedOptions options_;
  MessageQueue queue_;
  std::atomic<Position> acknowledged_;
  std::mutex notes_mutex_;
  std::vector<std::string> notes_;

  // These belong to the thread while it runs.
  std::stop_token stop_;
  std::optional<Connection> sql_;
  std::optional<Connection> replication_;
  std::string block_;
  Position fetched_;  // Complete up to here.
  Position reported_{};
  bool in_transaction_ = false;
  bool batches_paused_ = false;  // Until streaming has caught up.

  std::jthread thread_;  // Last, so that it ends first.
};

}  // namespace tarn::source::postgres
