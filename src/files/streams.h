#pragma once

#include <functional>
#include <memory>
#include <string>

#include "files/object.h"
#include "files/options.h"
#include "storage/object_store.h"

namespace tarn::files {

// Gives the next bytes, a few megabytes at most, and an empty string at the end. Errors in the
// bytes themselves do not name the file. For one thread at a time.
using Stream = std::function<std::string()>;

inline constexpr int64_t kChunkBytes = 4 << 20;

// After the first chunk, it reads ahead on other threads.
Stream ReadObject(std::shared_ptr<Object> object);

// Takes several members or frames in a row. Code::kCorrupt if the last is damaged or cut short.
Stream Decompress(Stream stream, Compression compression);
std::unique_ptr<storage::Upload> Compress(std::unique_ptr<storage::Upload> upload,
                                          Compression compression);

// Gives UTF-8 with no byte-order mark. A mark outranks `encoding`. With neither, nothing is
// checked.
Stream ToUtf8(Stream stream, const std::string& encoding);

Stream Prepend(std::string start, Stream rest);

}  // namespace tarn::files
