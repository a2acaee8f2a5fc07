#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "codec/file_reader.h"
#include "storage/env.h"

namespace tarn::codec {

// Reads the footer. A wrong `expected_size` costs one more request.
std::unique_ptr<FileReader> OpenOrc(const storage::Env& env, const std::string& url,
                                    int64_t expected_size);

}  // namespace tarn::codec
