#include "source/mysql/feed.h"

#include <libdeflate.h>
#include <xxhash.h>

#include <utility>

#include "source/mysql/bytes.h"
#include "source/mysql/events.h"

namespace tarn::source::mysql {
namespace {

using namespace std::chrono_literals;

constexpr uint8_t kDump = 18;
constexpr uint8_t kDumpByGtid = 30;
constexpr uint64_t kFirstOffset = 4;
constexpr size_t kChecksumBytes = 4;
constexpr uint32_t kSilenceSeconds = 30;  // A heartbeat comes every second.
constexpr size_t kMaxBlockBytes = 1 << 20;
constexpr size_t kWorthwhileBytes = 64 << 10;

void AskForLog(Connection& connection, const std::string& name, const Place& from) {
  const XXH128_hash_t hash = XXH3_128bits(name.data(), name.size());
  std::string uuid = Format("{:016x}{:016x}", hash.high64, hash.low64);
  for (const size_t at : {20, 16, 12, 8}) uuid.insert(at, 1, '-');
  // Version 8.0.26 renamed these. NONE leaves only the first event without a checksum.
  connection.Query(
      Format("SET @source_binlog_checksum = 'NONE', @master_binlog_checksum = 'NONE', "
             "@source_heartbeat_period = 1000000000, @master_heartbeat_period = 1000000000, "
             "@replica_uuid = '{0}', @slave_uuid = '{0}'",
             uuid));
  const uint32_t server_id = static_cast<uint32_t>(hash.low64) | (1U << 31);
  std::string arguments;
  if (!from.point.file.empty()) {
    // Past 32 bits the file is read again, and what is done with is passed over.
    const uint64_t offset = from.point.offset > UINT32_MAX ? kFirstOffset : from.point.offset;
    AppendLittleEndian(arguments, static_cast<uint32_t>(offset));
    AppendLittleEndian(arguments, uint16_t{0});
    AppendLittleEndian(arguments, server_id);
    return connection.Send(kDump, arguments + from.point.file);
  }
  const std::string gtids = from.gtids.value_or(GtidSet()).Encode();
  AppendLittleEndian(arguments, uint16_t{0});
  AppendLittleEndian(arguments, server_id);
  AppendLittleEndian(arguments, uint32_t{0});  // The size of a file's name.
  AppendLittleEndian(arguments, kFirstOffset);
  AppendLittleEndian(arguments, static_cast<uint32_t>(gtids.size()));
  connection.Send(kDumpByGtid, arguments + gtids);
}

// A file's first event says whether the others have checksums.
std::string_view StripChecksum(std::string_view bytes, bool& checked) {
  const Event event = Event::Parse(bytes);
  if (event.type == EventType::kFormat) {
    checked = event.body.size() > kChecksumBytes && *(event.body.end() - kChecksumBytes - 1) == 1;
    return bytes;
  }
  if (!checked) return bytes;
  const std::string_view rest = bytes.substr(0, bytes.size() - kChecksumBytes);
  if (ByteReader(bytes.substr(rest.size())).Read<uint32_t>() !=
      libdeflate_crc32(0, rest.data(), rest.size())) {
    throw Error(Code::kCorrupt, "an event of the binary log, at offset {}, has a wrong checksum",
                event.end);
  }
  return rest;
}

}  // namespace

uint32_t FetchCreationTime(const Replica& replica, const std::string& file,
                           const std::stop_token& stop) {
  Connection connection(replica.address, stop, kSilenceSeconds);
  AskForLog(connection, replica.name, {.point = {file, kFirstOffset}});
  while (true) {
    const Event event = Event::Parse(connection.ReadEvent());
    if (event.type == EventType::kFormat) return event.seconds;
  }
}

Feed::Feed(Replica replica, Place from)
    : thread_([this, replica = std::move(replica),
               from = std::move(from)](const std::stop_token& stop) {
        try {
          Run(replica, from, stop);
        } catch (...) {
          const std::scoped_lock lock(mutex_);
          failure_ = std::current_exception();
          changed_.notify_all();
        }
      }) {}

void Feed::Run(const Replica& replica, const Place& from, const std::stop_token& stop) {
  Connection connection(replica.address, stop, kSilenceSeconds);
  AskForLog(connection, replica.name, from);
  for (bool checked = false; !stop.stop_requested();) {
    const std::string_view event = StripChecksum(connection.ReadEvent(), checked);
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [this] { return block_.size() < kMaxBlockBytes; });
    if (block_.empty()) changed_.notify_all();
    AppendLittleEndian(block_, static_cast<uint32_t>(event.size()));
    block_ += event;
  }
}

std::string Feed::Next(Duration wait) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, wait, [this] { return failure_ || !block_.empty(); });
  if (block_.empty() && failure_) std::rethrow_exception(failure_);
  if (!block_.empty() && block_.size() < kWorthwhileBytes) {
    lock.unlock();
    std::this_thread::sleep_for(1ms);  // Waking for every event slows both threads.
    lock.lock();
  }
  changed_.notify_all();
  return std::exchange(block_, {});
}

}  // namespace tarn::source::mysql
