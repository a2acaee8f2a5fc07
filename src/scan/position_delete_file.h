#pragma once

#include <map>
#include <roaring/roaring64map.hh>
#include <string>

#include "storage/env.h"
#include "table/data_file.h"

namespace tarn::scan {

// The positions that a Parquet, ORC or Avro file deletes, by the paths that it gives.
std::map<std::string, roaring::Roaring64Map> ReadPositionDeleteFile(const storage::Env& env,
                                                                    const table::DataFile& file);

}  // namespace tarn::scan
