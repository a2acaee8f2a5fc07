#pragma once

#include <duckdb/common/multi_file/multi_file_data.hpp>
#include <memory>
#include <roaring/roaring64map.hh>

namespace tarn::engine {

// Leaves out the rows of one file at the `deleted` positions. Safe from any thread.
duckdb::unique_ptr<duckdb::DeleteFilter> MakeDeleteMask(roaring::Roaring64Map deleted);
// Leaves out all other rows than those at the `kept` positions.
duckdb::unique_ptr<duckdb::DeleteFilter> MakeKeepMask(
    std::shared_ptr<const roaring::Roaring64Map> kept);

}  // namespace tarn::engine
