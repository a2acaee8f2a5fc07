#include "dml/delegation.h"

#include <utility>

#include "dml/inserter.h"
#include "iceberg/table.h"

namespace tarn::dml {
namespace {

constexpr int64_t kSharesOfMemory = 4;

class Delegated final : public table::InsertOnly {
 public:
  Delegated(const storage::Env& env, iceberg::MetadataPtr metadata,
            const std::filesystem::path& spill_folder, const std::stop_token& stop,
            DataFiles& written)
      : table_(std::make_shared<iceberg::Table>(env, std::move(metadata))),
        workspace_(env, env.memory.limit_bytes() / kSharesOfMemory, spill_folder, stop),
        writer_(workspace_, ReadWriteSettings(table_->metadata(), /*lineage=*/false)),
        written_(written) {}

  std::shared_ptr<const table::Table> Target() override { return table_; }

  std::unique_ptr<table::Inserter> NewInserter() override {
    return MakeInserter(table_->schema(), workspace_.env().memory.pool(),
                        [this]() -> TableWriter& { return writer_; });
  }
  void Finish() override {
    written_ = writer_.Finish();
    workspace_.ThrowIfStopped();
    workspace_.ReleaseFiles();
  }

 private:
  std::shared_ptr<const iceberg::Table> table_;
  Workspace workspace_;
  TableWriter writer_;
  DataFiles& written_;
};

}  // namespace

std::string DescribeWriting(const iceberg::Metadata& metadata, const std::string& folder) {
  iceberg::Metadata bare = metadata;
  bare.snapshots.clear();
  bare.refs.clear();
  bare.snapshot_log.clear();
  bare.metadata_log.clear();
  bare.other_fields = {};
  std::erase_if(bare.properties,
                [](const auto& entry) { return !entry.first.starts_with("write."); });
  bare.properties["write.data.path"] = folder;
  return iceberg::ToJson(bare);
}

iceberg::MetadataPtr ReadWriting(std::string_view described) {
  return std::make_shared<iceberg::Metadata>(iceberg::ParseMetadata(described, "the job"));
}

std::shared_ptr<table::RowChange> StartDelegated(const storage::Env& env,
                                                 iceberg::MetadataPtr metadata,
                                                 const std::filesystem::path& spill_folder,
                                                 const std::stop_token& stop, DataFiles& written) {
  return std::make_shared<Delegated>(env, std::move(metadata), spill_folder, stop, written);
}

}  // namespace tarn::dml
