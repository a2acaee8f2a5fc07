#pragma once

#include <map>
#include <roaring/roaring64map.hh>
#include <string>
#include <vector>

#include "storage/env.h"
#include "table/data_file.h"

namespace tarn::write {

// Writes one Puffin file in `folder`, with a deletion vector for each data file of `rows`, which
// maps recorded paths to all of their deleted positions. The results are in the order of `rows`,
// and have no partition.
std::vector<table::DataFile> WriteDeletionVectors(
    const storage::Env& env, const std::string& folder,
    const std::map<std::string, roaring::Roaring64Map>& rows);

}  // namespace tarn::write
