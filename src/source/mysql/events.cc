#include "source/mysql/events.h"

#include <zstd.h>

#include <algorithm>
#include <array>
#include <bit>

#include "source/mysql/bytes.h"

namespace tarn::source::mysql {
namespace {

constexpr size_t kHeaderBytes = 19;
constexpr size_t kUuidBytes = 16;
constexpr size_t kMaxTagBytes = 32;

[[noreturn]] void ThrowMalformed(std::string_view what) {
  throw Error(Code::kCorrupt, "MySQL sent a malformed {}", what);
}

// The ones at the low end of the first byte count the bytes that follow.
uint64_t ReadVarying(ByteReader& in) {
  const uint8_t first = in.Byte();
  const int more = std::countr_one(first);
  return more == 8 ? in.Unsigned(8) : (first >> (more + 1)) | (in.Unsigned(more) << (7 - more));
}

// Each field follows its number, and all that are wanted here are always there.
TransactionStart ReadTaggedStart(ByteReader in) {
  for (int i = 0; i < 3; ++i) ReadVarying(in);  // A version, a size, and the last field needed.
  const auto field = [&](uint64_t number) {
    if (ReadVarying(in) != number) ThrowMalformed("GTID");
    return ReadVarying(in);
  };
  field(0);
  Gtid gtid{{static_cast<char>(field(1))}};
  while (gtid.origin.size() < kUuidBytes) gtid.origin += static_cast<char>(ReadVarying(in));
  gtid.number = static_cast<int64_t>(field(2) >> 1);
  gtid.origin += in.Bytes(field(3));
  field(4);
  field(5);
  return {gtid, Instant(Duration(field(6) & (INT64_MAX >> 8)))};
}

// The variables have no sizes, so reading ends at one that is not known. Those wanted come early.
void ReadVariables(ByteReader in, Query& query) {
  while (!in.empty()) {
    const uint8_t code = in.Byte();
    if (code == 0 || code == 3) {
      in.Bytes(4);
    } else if (code == 1) {
      query.session.mode.bits = in.Read<uint64_t>();
    } else if (code == 6) {
      in.Bytes(in.Byte());
    } else {
      if (code == 4) query.collation = in.Read<uint16_t>();
      return;
    }
  }
}

}  // namespace

Event Event::Parse(std::string_view bytes) {
  ByteReader in(bytes);
  Event event{.seconds = in.Read<uint32_t>(), .type = in.Read<EventType>()};
  in.Read<uint32_t>();  // The server that it came from.
  event.size = in.Read<uint32_t>();
  event.end = in.Read<uint32_t>();
  event.flags = in.Read<uint16_t>();
  event.body = in.rest();
  return event;
}

bool Event::starts_transaction() const {
  return type == EventType::kGtid || type == EventType::kAnonymousGtid ||
         type == EventType::kTaggedGtid;
}

bool Event::has_rows() const {
  return (type >= EventType::kWriteRowsV1 && type <= EventType::kDeleteRowsV1) ||
         (type >= EventType::kWriteRows && type <= EventType::kDeleteRows) ||
         type == EventType::kPartialUpdateRows;
}

bool Event::is_ignorable() const {
  // A stop; a statement's variables, files and text; earlier GTIDs; and group replication's own.
  constexpr auto kTypes = std::to_array<uint8_t>({3, 5, 9, 11, 13, 14, 17, 28, 29, 35, 36, 37});
  return (flags & 0x80) != 0 || std::ranges::count(kTypes, static_cast<uint8_t>(type)) > 0;
}

TransactionStart ReadStart(const Event& event) {
  ByteReader in(event.body);
  TransactionStart start;
  if (event.type == EventType::kTaggedGtid) {
    start = ReadTaggedStart(in);
  } else {
    in.Byte();
    const Gtid gtid{std::string(in.Bytes(kUuidBytes)), in.Read<int64_t>()};
    if (event.type == EventType::kGtid) start.gtid = gtid;
    in.Bytes(17);  // For a replica that applies transactions side by side.
    start.committed = Instant(Duration(in.Unsigned(7) & (INT64_MAX >> 8)));
  }
  if (const auto& gtid = start.gtid; gtid && (gtid->number < 1 || gtid->number == INT64_MAX ||
                                              gtid->origin.size() > kUuidBytes + kMaxTagBytes)) {
    ThrowMalformed("GTID");
  }
  return start;
}

Query ReadQuery(const Event& event) {
  ByteReader in(event.body);
  in.Bytes(8);  // Its thread, and how long it took.
  const uint8_t database_bytes = in.Byte();
  in.Read<uint16_t>();  // Its error.
  const auto variable_bytes = in.Read<uint16_t>();
  if (event.type == EventType::kLoadQuery) in.Bytes(13);  // Of its file.
  Query query;
  ReadVariables(ByteReader(in.Bytes(variable_bytes)), query);
  query.session.database = in.Bytes(database_bytes);
  in.Byte();
  query.text = in.rest();
  return query;
}

struct Payload::Impl {
  // False if the data ends first. The buffer grows only as data comes.
  bool Fill(size_t size) {
    while (event.size() < size) {
      const size_t start = event.size();
      event.resize(std::min(size, start + (size_t{1} << 20)));
      ZSTD_outBuffer output{event.data(), event.size(), start};
      const size_t read = input.pos;
      if (context) {
        if (ZSTD_isError(ZSTD_decompressStream(context.get(), &output, &input)) != 0) {
          ThrowMalformed("compressed transaction");
        }
      } else {
        const std::string_view rest(static_cast<const char*>(input.src), input.size);
        output.pos += rest.copy(event.data() + start, event.size() - start, input.pos);
        input.pos += output.pos - start;
      }
      event.resize(output.pos);
      if (output.pos == start && input.pos == read) return false;
    }
    return true;
  }

  std::string body;
  ZSTD_inBuffer input{};
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{nullptr, &ZSTD_freeDCtx};
  std::string event;
};

Payload::Payload(std::string body) : impl_(std::make_unique<Impl>(std::move(body))) {
  constexpr uint64_t kCompressionField = 2;
  constexpr uint64_t kUncompressed = 255;
  ByteReader in(impl_->body);
  while (const uint64_t field = in.Packed()) {
    ByteReader value(in.PackedBytes());
    if (field != kCompressionField) continue;
    const uint64_t compression = value.Packed();
    if (compression == 0) {
      impl_->context.reset(ZSTD_createDCtx());
    } else if (compression != kUncompressed) {
      throw Error(Code::kUnsupported, "MySQL used the unknown compression {}", compression);
    }
  }
  impl_->input = {in.rest().data(), in.rest().size(), 0};
}

Payload::~Payload() = default;

std::string_view Payload::Next() {
  impl_->event.clear();
  if (!impl_->Fill(kHeaderBytes) && impl_->event.empty()) return {};
  if (!impl_->Fill(Event::Parse(impl_->event).size)) ThrowMalformed("compressed transaction");
  return impl_->event;
}

}  // namespace tarn::source::mysql
