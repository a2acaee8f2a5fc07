#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "codec/file_reader.h"
#include "storage/env.h"

namespace tarn::codec {

// Reads the footer. A wrong `expected_size` costs one more request. The schema follows from the
// Parquet schema alone, whatever Arrow schema the writer stored. INT96 is a timestamp in
// microseconds.
std::unique_ptr<FileReader> OpenParquet(const storage::Env& env, const std::string& url,
                                        int64_t expected_size);

}  // namespace tarn::codec
