#pragma once

#include <functional>
#include <initializer_list>
#include <nlohmann/json_fwd.hpp>
#include <string_view>

namespace tarn::iceberg {

inline constexpr int kMaxJsonDepth = 400;

using JsonVisitor = std::function<void(nlohmann::json&)>;

// Turns every fault that the JSON library finds, in `text` or during `read`, into Code::kCorrupt.
void ReadJson(std::string_view text, const JsonVisitor& read);

// Visits the items of the member with that name, once. An absent one has none.
using TakeItems = std::function<void(std::string_view name, const JsonVisitor& visit)>;

// The same for an object, whose members named in `long_arrays` are left out of its tree. As a rule
// only one of their items is then a tree at a time.
void ReadJson(std::string_view text, std::initializer_list<std::string_view> long_arrays,
              const std::function<void(nlohmann::json&, const TakeItems&)>& read);

}  // namespace tarn::iceberg
