#pragma once

#include <cstddef>
#include <span>

#include "base/json_fields.h"
#include "engine/result.h"

namespace tarn::console {

// One statement's result as JSON: `columns`, `rows`, `plan` and `truncated`, or `changed`, or
// nothing. A cell is text or null, since JavaScript's numbers would round it.
class JsonResult : public engine::ResultSink {
 public:
  // It takes what it keeps off `bytes_left`, which the results of one reply share.
  JsonResult(size_t max_rows, size_t& bytes_left) : max_rows_(max_rows), bytes_left_(bytes_left) {}

  void Begin(const engine::ResultHeader& header) override;
  void Row(std::span<const engine::Cell> cells) override;
  void End() override {}
  bool satisfied() const override { return truncated_; }
  void Changed(int64_t rows) override { result_["changed"] = rows; }

  json::Json Take();

 private:
  size_t max_rows_;
  size_t& bytes_left_;
  bool truncated_ = false;
  json::Json result_ = json::Json::object();
};

}  // namespace tarn::console
