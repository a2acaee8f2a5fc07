#include "write/vector_writer.h"

#include <cstdint>

#include "base/error.h"
#include "codec/deletion_vector.h"
#include "codec/puffin.h"
#include "write/file_name.h"

namespace tarn::write {
namespace {

constexpr int32_t kRowPositionId = 2147483645;  // Iceberg's `_pos`.

}  // namespace

std::vector<table::DataFile> WriteDeletionVectors(
    const storage::Env& env, const std::string& folder,
    const std::map<std::string, roaring::Roaring64Map>& rows) {
  std::vector<table::DataFile> vectors;
  if (rows.empty()) return vectors;
  const std::string url = NewFileUrl(env.random, folder, "-deletes.puffin");
  const auto upload = env.store.StartUpload(url);
  int64_t size = 0;
  const auto append = [&](std::string_view bytes) {
    upload->Write(bytes);
    size += std::ssize(bytes);
    return table::ByteRange{.offset = size - std::ssize(bytes), .length = std::ssize(bytes)};
  };

  append(codec::kPuffinMagic);
  std::vector<codec::PuffinBlob> blobs;
  for (const auto& [path, positions] : rows) {
    const auto count = static_cast<int64_t>(positions.cardinality());
    const table::ByteRange range = append(codec::EncodeDeletionVector(positions));
    blobs.push_back(
        {.type = std::string(codec::kVectorBlobType),
         .fields = {kRowPositionId},
         .range = range,
         .properties = {{"referenced-data-file", path}, {"cardinality", std::to_string(count)}}});
    vectors.push_back({.content = table::FileContent::kPositionDeletes,
                       .path = url,
                       .format = table::FileFormat::kPuffin,
                       .rows = count,
                       .referenced_data_file = path,
                       .blob = range});
  }
  append(codec::EncodePuffinFooter(blobs));
  upload->Finish();
  for (table::DataFile& vector : vectors) vector.size_bytes = size;
  return vectors;
}

}  // namespace tarn::write
