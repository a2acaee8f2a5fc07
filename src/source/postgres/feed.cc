#include "source/postgres/feed.h"

#include <algorithm>
#include <utility>

#include "source/postgres/copy_rows.h"
#include "source/postgres/wire.h"

namespace tarn::source::postgres {
namespace {

using namespace std::chrono_literals;

constexpr size_t kBlockBytes = 256 << 10;
constexpr Duration kMaxBlockAge = 10ms;
constexpr Duration kStatusInterval = 500ms;
// A new stream starts by decoding old log again, and needs time to show whether it keeps up.
constexpr Duration kMinStreamTime = 10s;
constexpr Duration kCloseTimeout = 2s;
// Advancing a slot makes the server read its log once more.
constexpr Duration kAdvanceInterval = 10s;
// A batch waits in the server's temporary space. Neither limit splits a transaction.
constexpr int kMaxBatchMessages = 2'000'000;

int64_t Distance(Position from, Position to) {
  return static_cast<int64_t>(to) - static_cast<int64_t>(from);
}

Duration Now() { return SystemClock().Monotonic(); }

}  // namespace

Feed::Feed(Address address, FeedOptions options, Position from, Position acknowledged)
    : address_(std::move(address)),
      options_(std::move(options)),
      acknowledged_(acknowledged),
      fetched_(from),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void Feed::Run(const std::stop_token& stop) {
  stop_ = stop;
  try {
    sql_.emplace(address_, Connection::Kind::kSql, stop_);
    while (true) {
      if (IsFarBehind()) ReadBacklog();
      Stream();
    }
  } catch (...) {
    // An open stream would hold up the server's shutdown.
    if (!stop_.stop_requested()) replication_.reset();
    sql_.reset();
    queue_.Fail(std::current_exception());
  }
}

void Feed::Close(const std::stop_token& stop) {
  thread_.request_stop();
  thread_.join();
  if (!replication_) {
    if (acknowledged_.load() == reported_ || stop.stop_requested()) return;
    sql_.emplace(address_, Connection::Kind::kSql, stop);
    if (HasDecodingFixes(sql_->version())) AdvanceSlot();
    return;
  }
  std::stop_source deadline;
  const std::jthread timer([&](const std::stop_token& done) {
    SystemClock().Sleep(kCloseTimeout, done);
    deadline.request_stop();
  });
  replication_->set_stop(deadline.get_token());
  SendStatus();
  replication_->EndCopy();
  while (replication_->ReadCopy(kCloseTimeout) != "") {
  }
}

int64_t Feed::BytesBehind() {
  return Distance(fetched_, sql_->Query("SELECT pg_current_wal_flush_lsn()").Lsn(0, 0));
}

bool Feed::IsFarBehind() {
  const int64_t threshold = options_.stream.backlog_threshold_bytes;
  const bool behind = BytesBehind() >= std::max<int64_t>(threshold, 1);
  batches_paused_ &= behind;
  return behind && threshold >= 0 && !batches_paused_ && HasDecodingFixes(sql_->version());
}

// The server silently starts at the slot's position if that is later than the one asked for.
void Feed::RequireNoGap(const std::optional<SlotState>& slot) const {
  if (!slot || slot->lost || slot->confirmed > fetched_) {
    throw Error(Code::kConflict, "replication slot {} was dropped or moved", options_.slot);
  }
}

void Feed::Add(std::string_view message) {
  AppendBigEndian(block_, static_cast<uint32_t>(message.size()));
  block_.append(message);
  WireReader reader(message);
  const char kind = reader.Read<char>();
  if (kind == 'B') in_transaction_ = true;
  if (kind == 'C') {
    reader.Bytes(9);  // Flags, and where the commit starts.
    fetched_ = std::max(fetched_, Position{reader.Read<uint64_t>()});
    in_transaction_ = false;
  }
  if (block_.size() >= kBlockBytes) Flush();
}

void Feed::AddProgress(Position position) {
  if (in_transaction_ || position <= fetched_) return;
  fetched_ = position;
  std::string message(1, kProgressMessage);
  AppendBigEndian(message, static_cast<uint64_t>(position));
  Add(message);
}

void Feed::Flush() {
  while (!block_.empty() && !queue_.Push(block_, kStatusInterval, stop_)) {
    if (stop_.stop_requested()) break;
    if (replication_) SendStatus();
  }
  if (stop_.stop_requested()) throw Error(Code::kCancelled, "stopped");
}

void Feed::Note(std::string note) {
  const std::scoped_lock lock(notes_mutex_);
  notes_.push_back(std::move(note));
}

std::vector<std::string> Feed::TakeNotes() {
  const std::scoped_lock lock(notes_mutex_);
  return std::exchange(notes_, {});
}

// Returns, between two transactions, when batches would be quicker.
void Feed::Stream() {
  RequireNoGap(AwaitFreeSlot(*sql_, options_.slot));
  Connection& stream = replication_.emplace(address_, Connection::Kind::kReplication, stop_);
  stream.StartCopy(
      Format("START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names {}{})",
             options_.slot, FormatLsn(fetched_), QuoteText(QuoteName(options_.publication)),
             options_.binary ? ", binary 'true'" : ""));
  RequireNoGap(FindSlot(*sql_, options_.slot));
  const Duration started = Now();
  Duration flushed = started;
  Duration checked = started;
  bool leaving = false;
  while (!leaving || in_transaction_) {
    const auto message = stream.ReadCopy(block_.empty() ? kMaxBlockAge : Duration::zero());
    if (message) {
      HandleStreamMessage(*message);
    } else if (!block_.empty()) {
      std::this_thread::sleep_for(1ms);  // Waking for every packet slows both ends.
    }
    const Duration now = Now();
    if (now - flushed < kMaxBlockAge) continue;
    Flush();
    flushed = now;
    if (now - checked >= kStatusInterval) {
      // This also notices that the server is shutting down, and is waiting for the stream to end.
      leaving = IsFarBehind() && now - started >= kMinStreamTime;
      checked = now;
      SendStatus();
    } else if (acknowledged_.load() != reported_) {
      SendStatus();
    }
  }
  replication_.reset();
}

void Feed::HandleStreamMessage(std::string_view message) {
  if (message.empty()) {
    throw Error(Code::kUnavailable, "{} ended the replication stream", address_.Display());
  }
  WireReader reader(message);
  const char kind = reader.Read<char>();
  if (kind == 'w') {
    reader.Bytes(24);  // Two positions and a time.
    Add(reader.rest());
  } else if (kind == 'k') {
    AddProgress(Position{reader.Read<uint64_t>()});
    reader.Time();
    if (reader.Read<uint8_t>() != 0) SendStatus();
  } else {
    throw Error(Code::kUnsupported, "{} sent the unknown replication message '{}'",
                address_.Display(), kind);
  }
}

void Feed::SendStatus() {
  reported_ = acknowledged_;
  std::string message = "r";
  for (const Position position : {fetched_, reported_, reported_}) {  // Written, flushed, applied.
    AppendBigEndian(message, static_cast<uint64_t>(position));
  }
  AppendBigEndian(message, SystemClock().Now().time_since_epoch().count() - kEpochMicros);
  message += '\1';  // The reply tells how far the server has read.
  replication_->WriteCopy(message);
}

void Feed::ReadBacklog() {
  AdvanceSlot();
  const std::string copy = TemporarySlotName(*sql_);
  try {
    sql_->Query(
        Format("SELECT set_config('client_connection_check_interval', '1s', false) "
               "WHERE current_setting('client_connection_check_interval', true) IS NOT NULL; "
               "SELECT pg_copy_logical_replication_slot('{}', '{}', true)",
               options_.slot, copy));
    Note("reading a backlog in batches");
    for (Duration advanced = Now(); ReadBatch(copy) && IsFarBehind();) {
      if (Now() - advanced < kAdvanceInterval || acknowledged_.load() == reported_) continue;
      AdvanceSlot();
      advanced = Now();
    }
    sql_->Query(Format("SELECT pg_drop_replication_slot('{}')", copy));
  } catch (const Error& error) {
    // A server error has dropped the temporary slot. A lost connection fails again just below.
    if (in_transaction_ || error.code() == Code::kCancelled) throw;
    batches_paused_ = true;
    BytesBehind();
    Note(Format("streaming a backlog, because batches failed: {}", error.what()));
  }
  // A consumer that has had enough should not make the server decode it all again.
  while (!queue_.AwaitDemand(kStatusInterval, stop_)) Flush();
}

// False if streaming is the better way on.
bool Feed::ReadBatch(const std::string& copy) {
  const std::optional<SlotState> slot = FindSlot(*sql_, copy);
  RequireNoGap(slot);
  // Each call decodes again from the slot's restart point, which an open transaction holds back.
  const int64_t repeated = Distance(slot.value_or(SlotState{}).restart, fetched_);
  const int64_t behind = BytesBehind();
  const int64_t batch = options_.stream.backlog_batch_bytes;
  const int64_t span =
      behind - batch < batch / 4 ? behind : batch;  // A remnant is not worth a call.
  if (repeated > std::max(4 * span, StreamOptions().backlog_batch_bytes)) {
    batches_paused_ = true;
    return false;
  }
  sql_->StartCopy(Format(
      "COPY (SELECT data FROM pg_logical_slot_get_binary_changes('{}', '{}', {}, "
      "'proto_version', '1', 'publication_names', {}{})) TO STDOUT (FORMAT binary)",
      copy, FormatLsn(Position{static_cast<uint64_t>(fetched_) + span}), kMaxBatchMessages,
      QuoteText(QuoteName(options_.publication)), options_.binary ? ", 'binary', 'true'" : ""));
  CopyRows rows(*sql_);
  while (std::optional<WireReader> row = rows.Next()) Add(row->Bytes(row->Read<uint32_t>()));
  AddProgress(FindSlot(*sql_, copy).value_or(SlotState{}).confirmed);
  Flush();
  return true;
}

void Feed::AdvanceSlot() {
  const Position position = acknowledged_;
  const std::optional<SlotState> slot = AwaitFreeSlot(*sql_, options_.slot);
  RequireNoGap(slot);
  if (slot && slot->confirmed < position) {
    sql_->Query(Format("SELECT pg_replication_slot_advance('{}', '{}')", options_.slot,
                       FormatLsn(position)));
  }
  reported_ = position;
}

}  // namespace tarn::source::postgres
