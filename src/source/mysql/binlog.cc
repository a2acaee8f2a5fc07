#include "source/mysql/binlog.h"

#include <algorithm>
#include <utility>

namespace tarn::source::mysql {
namespace {

constexpr size_t kMaxHeldBytes = 64 << 20;
constexpr size_t kTableIdAndFlagsBytes = 8;

}  // namespace

Place BinlogDecoder::place() const {
  Place place = place_;
  for (const auto& [xid, held] : prepared_) {
    const FilePoint& start = held.start;
    if (place.numbering.Of(start.file, start.offset) <
        place.numbering.Of(place.point.file, place.point.offset)) {
      place.point = start;
    }
  }
  return place;
}

bool BinlogDecoder::Decode(std::string_view bytes, std::optional<Position> limit) {
  const Event event = Event::Parse(bytes);
  FilePoint next = {.offset = cursor_.offset};
  // The server may leave transactions out, and a heartbeat may tell of a point that is past.
  const uint32_t ahead = event.end - static_cast<uint32_t>(cursor_.offset);
  const bool heartbeat = event.type == EventType::kHeartbeat;
  if (event.end != 0 && (!heartbeat || (event.body == cursor_.file && ahead <= INT32_MAX))) {
    next.offset += ahead;
  }
  if (event.type == EventType::kRotate) {
    ByteReader in(event.body);
    next.offset = in.Read<uint64_t>();
    next.file = in.rest();
  }
  if (limit && !transaction_) {
    const uint64_t reach = event.starts_transaction() ? next.offset - event.size + 1 : next.offset;
    if (place_.numbering.Of(next.file.empty() ? cursor_.file : next.file, reach) > *limit) {
      position_ = std::max(position_, *limit);
      return false;
    }
  }
  if (heartbeat && transaction_) return true;
  if (!next.file.empty() && next.file != cursor_.file) cursor_ = {next.file};
  cursor_.offset = next.offset;
  if (event.type == EventType::kFormat) cursor_.created = event.seconds;

  if (event.starts_transaction()) {
    Begin(event);
  } else if (event.type == EventType::kPayload && transaction_) {
    payload_ = std::make_unique<Payload>(std::string(event.body));
  } else if (!heartbeat && event.type != EventType::kRotate && event.type != EventType::kFormat) {
    Handle(event, bytes);
  }
  Rest();
  return true;
}

bool BinlogDecoder::Unpack() {
  if (!payload_) return false;
  if (const std::string_view bytes = payload_->Next(); !bytes.empty()) {
    Handle(Event::Parse(bytes), bytes);
  } else {
    payload_.reset();
  }
  Rest();
  return true;
}

// A file counts once its time is known.
void BinlogDecoder::Rest() {
  if (transaction_ || cursor_.created == 0) return;
  place_.point = cursor_;
  position_ = std::max(position_, place_.numbering.Of(cursor_.file, cursor_.offset));
}

void BinlogDecoder::Begin(const Event& event) {
  if (transaction_) throw Error(Code::kCorrupt, "MySQL sent a transaction that has no end");
  const TransactionStart start = ReadStart(event);
  FilePoint point = cursor_;
  point.offset -= event.size;
  const Position commit = place_.numbering.Of(point.file, point.offset);
  if (!start.gtid) place_.gtids.reset();
  const bool known = place_.gtids && place_.gtids->Contains(*start.gtid);
  transaction_ = {point, start.gtid, known, known || commit < position_};
  tables_.Begin(commit, start.committed);
}

void BinlogDecoder::Handle(const Event& event, std::string_view bytes) {
  if (event.type == EventType::kIncident) {
    if (!transaction_ || !transaction_->replayed) {
      tables_.InterruptAll("the server could not log some changes");
    }
    if (transaction_ && !transaction_->begun) End();
    return;
  }
  const bool has_rows = event.has_rows() || event.type == EventType::kTableMap;
  const bool is_query = event.type == EventType::kQuery || event.type == EventType::kLoadQuery;
  if (!has_rows && !is_query && event.type != EventType::kXid &&
      event.type != EventType::kXaPrepare) {
    if (event.is_ignorable()) return;
    throw Error(Code::kUnsupported, "MySQL sent an event of the unknown type {}",
                static_cast<int>(event.type));
  }
  if (!transaction_) throw Error(Code::kCorrupt, "MySQL sent an event outside a transaction");
  if (is_query) return HandleQuery(ReadQuery(event));
  if (event.type == EventType::kXid) return End();
  if (!has_rows) return Prepare(ByteReader(event.body).Byte() != 0);
  if (transaction_->xid) return Hold(event, bytes);
  if (!transaction_->replayed) tables_.ApplyRows(event);
}

// The server writes these statements itself, so they have one spelling.
void BinlogDecoder::HandleQuery(const Query& query) {
  Transaction& transaction = *transaction_;
  const std::string_view text = query.text;
  const std::string last_word(text.starts_with("XA ") ? text.substr(text.rfind(' ')) : "");
  if (text == "BEGIN" || text.starts_with("XA START ")) {
    transaction.begun = true;
    if (text != "BEGIN") transaction.xid = last_word;
    return;
  }
  if (text.starts_with("XA COMMIT ") || text.starts_with("XA ROLLBACK ")) {
    Decide(last_word, text.starts_with("XA COMMIT "));
  } else if (text.starts_with("ROLLBACK")) {
    tables_.RollBack();
    transaction.held.unusable = true;
  } else if (transaction.xid) {
    transaction.held.has_statement |= !text.starts_with("XA ") && !text.starts_with("SAVEPOINT");
  } else if (!transaction.replayed && text != "COMMIT") {
    tables_.ApplyStatement(query);
  }
  if (!transaction.begun || text == "COMMIT" || text == "ROLLBACK") End();
}

void BinlogDecoder::Hold(const Event& event, std::string_view bytes) {
  Held& held = transaction_->held;
  if (transaction_->known) return;
  if (event.type == EventType::kTableMap) {
    ByteReader in(event.body);
    in.Bytes(kTableIdAndFlagsBytes);
    held.tables.insert(ReadMappedName(in.rest()));
  }
  held.unusable |= held_bytes_ + held.bytes + bytes.size() > kMaxHeldBytes;
  if (held.unusable) {
    held.events = {};
    held.bytes = 0;
  } else {
    held.events.emplace_back(bytes);
    held.bytes += bytes.size();
  }
}

// Its GTID is not done with until its outcome, so that any server sends it again.
void BinlogDecoder::Prepare(bool one_phase) {
  Transaction& transaction = *transaction_;
  if (one_phase) {
    Release(transaction.held, true);
  } else if (transaction.xid && !transaction.known) {
    transaction.held.start = transaction.start;
    transaction.held.gtid = std::exchange(transaction.gtid, std::nullopt);
    held_bytes_ += transaction.held.bytes;
    prepared_[*transaction.xid] = std::move(transaction.held);
  }
  End();
}

void BinlogDecoder::Decide(const std::string& xid, bool commits) {
  if (const auto found = prepared_.extract(xid)) {
    held_bytes_ -= found.mapped().bytes;
    Release(found.mapped(), commits);
  } else if (commits && !transaction_->replayed) {
    tables_.InterruptAll(
        "an XA transaction committed that was prepared before the mirror's log began");
  }
}

void BinlogDecoder::Release(const Held& held, bool commits) {
  if (held.gtid && place_.gtids) place_.gtids->Add(*held.gtid);
  if (!commits || transaction_->replayed) return;
  if (held.has_statement) {
    return tables_.InterruptAll("an XA transaction was logged without binlog_format = ROW");
  }
  if (held.unusable) {
    return tables_.Interrupt(held.tables,
                             "an XA transaction was too large to hold, or partly rolled back");
  }
  for (const std::string& event : held.events) tables_.ApplyRows(Event::Parse(event));
}

void BinlogDecoder::End() {
  if (transaction_->gtid && place_.gtids) place_.gtids->Add(*transaction_->gtid);
  transaction_.reset();
}

}  // namespace tarn::source::mysql
