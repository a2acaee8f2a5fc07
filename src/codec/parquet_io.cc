#include "codec/parquet_io.h"

#include <arrow/buffer.h>
#include <parquet/exception.h>

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "base/arrow_status.h"
#include "base/parallel.h"

namespace tarn::codec {

ObjectInput::ObjectInput(const storage::Env& env, std::string url, int64_t size)
    : env_(env), url_(std::move(url)), size_(size) {}

std::shared_ptr<arrow::Buffer> ObjectInput::Fetch(int64_t position, int64_t bytes) const {
  if (auto after = held_.upper_bound(position); after != held_.begin()) {
    const auto& [start, buffer] = *--after;
    if (position + bytes <= start + buffer->size()) {
      return arrow::SliceBuffer(buffer, position - start, bytes);
    }
  }
  std::shared_ptr<arrow::Buffer> buffer = Unwrap(arrow::AllocateBuffer(bytes, env_.memory.pool()));
  if (bytes > 0) env_.store.ReadAt(url_, position, buffer->mutable_span_as<char>());
  return buffer;
}

void ObjectInput::Prefetch(std::span<const arrow::io::ReadRange> ranges) {
  held_.clear();
  std::vector<std::shared_ptr<arrow::Buffer>> buffers(ranges.size());
  ParallelFor(ranges.size(), kIoThreads,
              [&](size_t i) { buffers[i] = Fetch(ranges[i].offset, ranges[i].length); });
  for (size_t i = 0; i < ranges.size(); ++i) held_[ranges[i].offset] = std::move(buffers[i]);
}

arrow::Result<std::shared_ptr<arrow::Buffer>> ObjectInput::ReadAt(int64_t position, int64_t bytes) {
  if (position < 0 || bytes < 0 || position > size_) {
    return arrow::Status::IOError("offset ", position, " lies outside the file");
  }
  try {
    return Fetch(position, std::min(bytes, size_ - position));
  } catch (const Error& error) {
    return ToStatus(error);
  }
}

arrow::Result<int64_t> ObjectInput::ReadAt(int64_t position, int64_t bytes, void* out) {
  ARROW_ASSIGN_OR_RAISE(const auto buffer, ReadAt(position, bytes));
  std::memcpy(out, buffer->data(), buffer->size());
  return buffer->size();
}

arrow::Result<std::shared_ptr<arrow::Buffer>> ObjectInput::Read(int64_t bytes) {
  ARROW_ASSIGN_OR_RAISE(auto buffer, ReadAt(position_, bytes));
  position_ += buffer->size();
  return buffer;
}

arrow::Result<int64_t> ObjectInput::Read(int64_t bytes, void* out) {
  ARROW_ASSIGN_OR_RAISE(const int64_t read, ReadAt(position_, bytes, out));
  position_ += read;
  return read;
}

arrow::Status ObjectInput::Seek(int64_t position) {
  position_ = position;
  return arrow::Status::OK();
}

ObjectOutput::ObjectOutput(storage::ObjectStore& store, const std::string& url)
    : upload_(store.StartUpload(url)) {}

arrow::Status ObjectOutput::Write(const void* data, int64_t bytes) {
  try {
    if (upload_) upload_->Write({static_cast<const char*>(data), static_cast<size_t>(bytes)});
  } catch (const Error& error) {
    Abandon();
    return ToStatus(error);
  }
  size_ += bytes;
  return arrow::Status::OK();
}

void ObjectOutput::Finish() {
  TARN_CHECK(upload_ != nullptr);
  std::exchange(upload_, nullptr)->Finish();
}

void GuardParquet(std::string_view verb, const std::string& url,
                  const std::function<void()>& work) {
  try {
    try {
      work();
    } catch (const parquet::ParquetStatusException& error) {
      ThrowStatus(error.status());
    } catch (const parquet::ParquetException& error) {
      throw Error(Code::kCorrupt, "{}", error.what());
    }
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(url) != std::string_view::npos) throw;
    throw Error(error.code(), "cannot {} {}: {}", verb, url, error.what());
  }
}

void GuardRead(const std::string& url, const std::function<void()>& work) {
  try {
    GuardParquet("read", url, work);
  } catch (const Error& error) {
    if (error.code() != Code::kInvalid) throw;
    throw Error(Code::kCorrupt, "{}", error.what());
  }
}

}  // namespace tarn::codec
