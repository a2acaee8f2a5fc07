#pragma once

#include <arrow/type_fwd.h>

#include <stop_token>

#include "source/connector.h"
#include "source/mysql/address.h"
#include "source/mysql/charsets.h"
#include "source/mysql/place.h"

namespace tarn::source::mysql {

// What a snapshot needs of its source. `charsets` must outlive the readers.
struct SnapshotSource {
  const Address& address;
  Numbering numbering;
  Charsets& charsets;
  arrow::MemoryPool* pool;
  CopyLock copy_lock;
};

Snapshot OpenSnapshot(const SnapshotSource& source, const SnapshotRequest& request,
                      const std::stop_token& stop);

}  // namespace tarn::source::mysql
