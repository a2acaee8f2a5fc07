#pragma once

#include <memory>

#include "storage/file_store.h"
#include "storage/request_counters.h"

namespace tarn::storage {

// Objects as local files. A full disk is Code::kNoSpace, and leaves no part of the object.
// `counters` must outlive the store.
std::unique_ptr<FileStore> MakeLocalStore(RequestCounters& counters);

}  // namespace tarn::storage
