#pragma once

#include <memory>

#include "base/random.h"
#include "storage/file_store.h"
#include "storage/remote/client.h"
#include "storage/retrier.h"

namespace tarn::storage::remote {

// Objects behind any provider's client, with retries, parallel ranges and uploads in parts. It must
// outlive its uploads.
std::unique_ptr<FileStore> MakeStore(std::unique_ptr<Client> client, Retrier retrier,
                                     Random& random);

}  // namespace tarn::storage::remote
