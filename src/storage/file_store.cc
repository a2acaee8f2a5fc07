#include "storage/file_store.h"

#include "base/error.h"

namespace tarn::storage {

void ThrowReplaced(const std::string& url) {
  throw Error(Code::kConflict, "{} was replaced while it was being read; try again", url);
}

}  // namespace tarn::storage
