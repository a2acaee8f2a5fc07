#pragma once

#include <duckdb/common/multi_file/multi_file_data.hpp>
#include <roaring/roaring64map.hh>

namespace tarn::engine {

// Leaves out the rows of one file at the `deleted` positions. Safe from any thread.
duckdb::unique_ptr<duckdb::DeleteFilter> MakeDeleteMask(roaring::Roaring64Map deleted);

}  // namespace tarn::engine
