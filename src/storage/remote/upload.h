#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "storage/object_store.h"
#include "storage/remote/client.h"
#include "storage/retrier.h"

namespace tarn::storage::remote {

inline constexpr size_t kPartBytes = size_t{8} << 20;

// An object of up to kPartBytes goes in one request. A larger one goes in parts, two at a time,
// while the writer fills a third. `token` is unique to this upload. With `only_new`, Finish()
// throws Code::kExists if `url` is taken.
std::unique_ptr<Upload> MakeUpload(Client& client, const Retrier& retrier, std::string url,
                                   std::string token, bool only_new);

}  // namespace tarn::storage::remote
