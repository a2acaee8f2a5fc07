#pragma once

#include <memory>

#include "codec/file_reader.h"
#include "storage/env.h"
#include "table/data_file.h"

namespace tarn::scan {

// A file of rows or of deletes, in any format but Puffin.
std::unique_ptr<codec::FileReader> OpenFile(const storage::Env& env, const table::DataFile& file);

}  // namespace tarn::scan
