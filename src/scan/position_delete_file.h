#pragma once

#include <map>
#include <roaring/roaring64map.hh>
#include <string>

#include "storage/env.h"
#include "table/data_file.h"

namespace tarn::scan {

using Bitmaps = std::map<std::string, roaring::Roaring64Map>;

// The positions that a Parquet, ORC or Avro file deletes, by the paths that it gives.
Bitmaps ReadPositionDeleteFile(const storage::Env& env, const table::DataFile& file);

}  // namespace tarn::scan
