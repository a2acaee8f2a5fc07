#include "dialect/statements/idle_properties.h"

#include <array>
#include <string_view>

#include "base/error.h"
#include "base/text.h"

namespace tarn::dialect {
namespace {

struct Idle {
  std::string_view prefix;    // Of the key.
  std::string_view followed;  // The value that says what Tarn does anyway.
  std::string_view instead;
};

constexpr auto kIdle = std::to_array<Idle>({
    {"write.format.default", "parquet", "writes Parquet"},
    {"write.delete.format.default", "parquet", "writes Parquet"},
    {"write.parquet.bloom-filter-enabled.column.", "false", "writes no bloom filters"},
    {"write.object-storage.enabled", "false", "puts no hash in the paths of files"},
    {"write.wap.enabled", "false",
     "publishes each commit at once; to audit one, write to a branch"},
});

void Note(const iceberg::Properties& properties, std::vector<std::string>& notices) {
  for (const auto& [key, value] : properties) {
    for (const Idle& idle : kIdle) {
      if (!key.starts_with(idle.prefix) || ToLower(value) == idle.followed) continue;
      notices.push_back(
          Format("the property {} is kept for other engines, but Tarn {}", key, idle.instead));
    }
  }
}

}  // namespace

void NoteIdleProperties(const Command& command, std::vector<std::string>& notices) {
  if (const auto* create = std::get_if<CreateTable>(&command)) {
    Note(create->definition.properties, notices);
  } else if (const auto* alter = std::get_if<AlterTable>(&command)) {
    for (const iceberg::Alteration& alteration : alter->alterations) {
      const auto* change = std::get_if<iceberg::ChangeProperties>(&alteration);
      if (change != nullptr) Note(change->set, notices);
    }
  }
}

}  // namespace tarn::dialect
