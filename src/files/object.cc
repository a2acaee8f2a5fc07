#include "files/object.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace tarn::files {

Object::Object(std::shared_ptr<storage::FileStore> store, storage::DiskCache* cache,
               storage::ObjectInfo info)
    : store_(std::move(store)),
      cache_(cache),
      info_(std::move(info)),
      origin_(store_->Origin(info_.url)) {
  if (!remote() || info_.etag.empty()) cache_ = nullptr;
}

Object::Object(storage::ObjectInfo info, std::string bytes)
    : info_(std::move(info)), held_(std::move(bytes)) {
  info_.size = held_bytes();
}

std::string Object::Key() const {
  std::string etag = info_.etag;
  std::erase(etag, '"');
  return Format("{} {} {} {}", origin_, etag, info_.size, info_.url);
}

std::string_view Object::Hold(int64_t offset, int64_t length) {
  length = std::min(length, info_.size - offset);
  if (offset < held_offset_ || offset + length > held_offset_ + held_bytes()) {
    std::string bytes(length, '\0');
    ReadAt(info_.url, offset, bytes);
    held_ = std::move(bytes);
    held_offset_ = offset;
  }
  return std::string_view(held_).substr(offset - held_offset_, length);
}

std::string Object::Get(const std::string& url) {
  std::string bytes(info_.size, '\0');
  ReadAt(url, 0, bytes);
  return bytes;
}

void Object::ReadAt(const std::string& /*url*/, int64_t offset, std::span<char> into) {
  if (offset < 0 || std::ssize(into) > info_.size - offset) {
    throw Error(Code::kCorrupt, "cannot read {}: it points past its own end", info_.url);
  }
  // What is held is the object's start or its end, so it is at one end of what is asked for.
  const int64_t end = offset + std::ssize(into);
  const int64_t first = std::max(offset, held_offset_);
  const int64_t last = std::min(end, held_offset_ + held_bytes());
  if (first < last && (first == offset || last == end)) {
    held_.copy(&into[first - offset], last - first, first - held_offset_);
    into = first == offset ? into.subspan(last - offset) : into.first(first - offset);
    if (first == offset) offset = last;
  }
  if (into.empty()) return;
  const auto fetch = [&](int64_t from, std::span<char> to) {
    try {
      store_->ReadVersion(info_, from, to);
    } catch (const Error& error) {
      // It is no lost race, after which a statement would be run again unasked.
      throw Error(error.code() == Code::kConflict ? Code::kUnavailable : error.code(), "{}",
                  error.what());
    }
  };
  if (cache_ == nullptr) return fetch(offset, into);
  cache_->Read(Key(), info_.size, offset, into, fetch);
}

void Object::Refuse() { CheckFailed("an Object is only read", __FILE__, __LINE__); }

}  // namespace tarn::files
