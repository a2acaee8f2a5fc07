#include <utility>

#include "iceberg/manifest_decoder.h"
#include "iceberg/manifest_list.h"
#include "iceberg/table.h"
#include "sample_table.h"
#include "support/memory_store.h"
#include "target.h"

namespace tarn::fuzz {
namespace {

using iceberg::ManifestFile;

struct Samples {
  Samples() {
    for (int32_t version = 1; version <= iceberg::kMaxFormatVersion; ++version) {
      table = SampleTable(version, store);
      metadata.push_back(ToJson(*table));
      const std::string list = store.Get(table->current_snapshot()->manifest_list);
      lists.push_back(UnpackAvro(list));
      for (const ManifestFile& manifest : iceberg::DecodeManifestList(list)) {
        manifests.push_back((manifest.deletes ? "d" : "a") + UnpackAvro(store.Get(manifest.path)));
      }
    }
  }

  test::MemoryStore store;
  iceberg::MetadataPtr table;  // Of the highest version.
  std::vector<std::string> metadata;
  std::vector<std::string> lists;
  std::vector<std::string> manifests;  // After a byte that gives their content.
};

Samples& TheSamples() {
  static Samples samples;
  return samples;
}

table::Predicate Filter() {
  using Op = table::Predicate::Op;
  return {.op = Op::kOr,
          .children = {{.op = Op::kGe, .field = table::FieldId{1}, .values = {int64_t{9}}},
                       {.op = Op::kEq, .field = table::FieldId{3}, .values = {std::string("a")}}}};
}

void ReadManifest(std::string_view input) {
  if (input.empty()) return;
  const iceberg::Metadata& metadata = *TheSamples().table;
  const std::string bytes = PackAvro(input.substr(1));
  const ManifestFile manifest{.path = "/m",
                              .size_bytes = std::ssize(bytes),
                              .deletes = input.front() == 'd',
                              .first_row_id = 1};
  iceberg::EntryFilter filter;
  if (input.size() % 2 == 0) {
    filter.columns = {table::FieldId{1}};
    filter.keep = [&](const table::DataFile& file) {
      return table::MayMatch(Filter(), metadata.schema(), file);
    };
  }
  iceberg::DecodeManifest(
      bytes, manifest, metadata, filter, [&](const iceberg::ManifestEntry& entry) {
        TARN_CHECK(entry.file.partition.size() == metadata.spec().fields.size());
      });
}

void ReadMetadata(std::string_view text) {
  const auto metadata =
      std::make_shared<iceberg::Metadata>(iceberg::ParseMetadata(text, "/v.json"));
  metadata->Ancestors(metadata->current_snapshot());
  for (const auto& spec : metadata->specs) metadata->PartitionSchema(spec);
  const std::string stored = ToJson(*metadata);
  try {
    TARN_CHECK(iceberg::ParseMetadata(stored, "/w.json").schema() == metadata->schema());
  } catch (const Error& error) {
    throw Error(Code::kInternal, "what was read does not survive a commit: {}", error.what());
  }
  static Random random(1);
  static MemoryBudget memory(1 << 20);
  const iceberg::Table table({TheSamples().store, SystemClock(), random, memory, 1}, metadata);
  table.EstimateRows();
}

}  // namespace

Targets IcebergTargets() {
  return {
      {"metadata", {[] { return TheSamples().metadata; }, ReadMetadata}},
      {"manifest", {[] { return TheSamples().manifests; }, ReadManifest}},
      {"manifest_list",
       {[] { return TheSamples().lists; },
        [](std::string_view unpacked) { iceberg::DecodeManifestList(PackAvro(unpacked)); }}},
  };
}

}  // namespace tarn::fuzz
