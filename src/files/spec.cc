#include "files/spec.h"

#include <algorithm>

#include "storage/url.h"

namespace tarn::files {

std::string WithInfix(const std::string& url, const std::string& infix) {
  const size_t dot = std::min(url.find('.', url.rfind('/') + 1), url.size());
  return url.substr(0, dot) + infix + url.substr(dot);
}

std::string PathOf(const std::string& url) {
  const storage::Url place = storage::ParseUrl(url);
  return place.bucket.empty() ? place.key : place.bucket + "/" + place.key;
}

}  // namespace tarn::files
