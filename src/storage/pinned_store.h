#pragma once

#include <memory>
#include <string>

#include "storage/file_store.h"

namespace tarn::storage {

// `remote`, refusing local files and every host but `endpoint` with Code::kDenied. The paths in
// someone else's table then cannot lead its credentials, or a query, anywhere else. A path with no
// scheme is a key in `bucket`, as ClickHouse records them.
std::unique_ptr<FileStore> Pin(std::unique_ptr<FileStore> remote, std::string endpoint,
                               std::string bucket);

}  // namespace tarn::storage
