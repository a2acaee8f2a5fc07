#include "console/results.h"

#include <utility>

namespace tarn::console {
namespace {

using json::Json;

constexpr size_t kBytesOfAnyCell = 16;

}  // namespace

void JsonResult::Begin(const engine::ResultHeader& header) {
  Json columns = Json::array();
  for (const engine::Column& column : header.columns) {
    columns.push_back({{"name", column.name}, {"numeric", column.numeric}});
  }
  result_ = {{"columns", std::move(columns)}, {"rows", Json::array()}, {"plan", header.plan}};
}

void JsonResult::Row(std::span<const engine::Cell> cells) {
  Json& rows = result_["rows"];
  size_t bytes = 0;
  for (const engine::Cell& cell : cells) bytes += kBytesOfAnyCell + cell.value_or("").size();
  if (rows.size() == max_rows_ || bytes > bytes_left_) truncated_ = true;
  if (truncated_) return;
  bytes_left_ -= bytes;
  Json& row = rows.emplace_back(Json::array());
  for (const engine::Cell& cell : cells) row.push_back(cell ? Json(*cell) : Json());
}

Json JsonResult::Take() {
  if (result_.contains("rows")) result_["truncated"] = truncated_;
  return std::move(result_);
}

}  // namespace tarn::console
