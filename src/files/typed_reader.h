#pragma once

#include <memory>

#include "files/reader.h"

namespace tarn::files {

// For Parquet, ORC and Avro. Columns go by name.
std::unique_ptr<Reader> OpenTyped(const storage::Env& env, std::shared_ptr<Object> object,
                                  FileFormat format, const Expected& expected);

}  // namespace tarn::files
