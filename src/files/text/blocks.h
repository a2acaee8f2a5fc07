#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "files/streams.h"
#include "files/text/layout.h"

namespace tarn::files {

// What the blocks of one text file share. Safe from any thread.
struct TextFile {
  std::string url;
  Options options;
  const Expected& expected;
  Layout layout;
  std::string start;  // Of a file with more than one block, to judge its dates by.
};

// Whole rows, which can be parsed apart from the rest of their file.
struct Block {
  // Calls `visit` for each row that is not blank, until it returns false. Its errors, like those in
  // the text, get the file and the line.
  void ForEachRow(const std::function<bool(const Record&)>& visit) const;

  std::shared_ptr<const TextFile> file;
  std::string text;
  int64_t first_line = 1;
  int64_t lines = 0;  // That end in it.
};

// Cuts a text file into blocks. For one thread at a time.
class Blocks {
 public:
  static constexpr size_t kMaxRowBytes = size_t{64} << 20;

  // Reads the file's start, to find its layout.
  Blocks(std::string url, Stream stream, const Options& options, const Expected& expected);

  const std::shared_ptr<const TextFile>& file() const { return file_; }
  std::optional<Block> Next();

 private:
  void Fill(size_t bytes);

  std::string url_;
  Stream stream_;  // Empty once it has ended.
  std::shared_ptr<const TextFile> file_;
  std::string pending_;
  int64_t line_ = 1;
  bool array_closed_ = false;
};

}  // namespace tarn::files
