#include "iceberg/sort_order.h"

#include <nlohmann/json.hpp>

#include "iceberg/json_tree.h"
#include "iceberg/metadata.h"

namespace tarn::iceberg {
namespace {

using Json = nlohmann::json;

constexpr const char* kOrders = "sort-orders";
constexpr const char* kDefaultId = "default-sort-order-id";

bool FieldFits(const Json& field, const table::Schema& schema) {
  const table::Field* source = schema.Find(field.at("source-id").get<table::FieldId>());
  const Transform transform = ParseTransform(field.at("transform").get<std::string>());
  return source != nullptr &&
         (transform.kind == Transform::Kind::kUnknown || Accepts(transform, source->type));
}

}  // namespace

bool SortOrderFits(const Metadata& metadata, const table::Schema& schema) {
  const OtherFields& stored = metadata.other_fields;
  if (!stored.contains(kOrders) || !stored.contains(kDefaultId)) return true;
  bool fits = true;
  ReadJson(stored.at(kOrders), [&](const Json& orders) {
    for (const Json& order : orders) {
      if (order.at("order-id").dump() != stored.at(kDefaultId)) continue;
      for (const Json& field : order.at("fields")) fits = fits && FieldFits(field, schema);
    }
  });
  return fits;
}

void MakeUnsorted(Metadata& metadata) {
  metadata.other_fields[kDefaultId] = "0";
  std::string& stored = metadata.other_fields.try_emplace(kOrders, "[]").first->second;
  ReadJson(stored, [&](Json& orders) {
    for (const Json& order : orders) {
      if (order.at("order-id") == 0) return;
    }
    orders.push_back({{"order-id", 0}, {"fields", Json::array()}});
    stored = orders.dump();
  });
}

}  // namespace tarn::iceberg
