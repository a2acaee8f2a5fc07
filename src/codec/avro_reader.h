#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "codec/file_reader.h"
#include "storage/env.h"

namespace tarn::codec {

// Reads the header, and then one block at a time. Nothing in a file shows that it has lost whole
// blocks at its end, so it must have `expected_rows`, if that is positive.
std::unique_ptr<FileReader> OpenAvro(const storage::Env& env, const std::string& url,
                                     int64_t expected_size, int64_t expected_rows);

}  // namespace tarn::codec
