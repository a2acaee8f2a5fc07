#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/result.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "storage/env.h"

// Arrow's files over an ObjectStore. A store's Error keeps its code on its way through Arrow.
namespace tarn::codec {

// An object of a known size. For one thread at a time.
class ObjectInput final : public arrow::io::RandomAccessFile {
 public:
  ObjectInput(const storage::Env& env, std::string url, int64_t size);

  // Reads `ranges` in parallel, and serves later reads from them instead of those held before.
  void Prefetch(std::span<const arrow::io::ReadRange> ranges);

  using RandomAccessFile::ReadAt;
  arrow::Result<int64_t> ReadAt(int64_t position, int64_t bytes, void* out) override;
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t bytes) override;
  arrow::Result<int64_t> Read(int64_t bytes, void* out) override;
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t bytes) override;
  arrow::Result<int64_t> GetSize() override { return size_; }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Seek(int64_t position) override;
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  std::shared_ptr<arrow::Buffer> Fetch(int64_t position, int64_t bytes) const;

  storage::Env env_;
  std::string url_;
  int64_t size_;
  int64_t position_ = 0;
  std::map<int64_t, std::shared_ptr<arrow::Buffer>> held_;  // By offset.
};

// A new object. Only Finish() makes it visible: Arrow closes files in destructors too.
class ObjectOutput final : public arrow::io::OutputStream {
 public:
  ObjectOutput(storage::ObjectStore& store, const std::string& url);
  explicit ObjectOutput(std::unique_ptr<storage::Upload> upload) : upload_(std::move(upload)) {}

  void Finish();
  // Leaves no object, and ignores later writes.
  void Abandon() { upload_.reset(); }
  int64_t size() const { return size_; }

  using OutputStream::Write;
  arrow::Status Write(const void* data, int64_t bytes) override;
  arrow::Result<int64_t> Tell() const override { return size_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  std::unique_ptr<storage::Upload> upload_;
  int64_t size_ = 0;
};

// Runs `work`, and turns whatever Arrow or Parquet throws into an Error that names `url`.
void GuardParquet(std::string_view verb, const std::string& url, const std::function<void()>& work);
// The same for reading a file of any format. What Arrow calls invalid is then Code::kCorrupt.
void GuardRead(const std::string& url, const std::function<void()>& work);

}  // namespace tarn::codec
