#pragma once

#include <string>
#include <string_view>

#include "codec/avro_file.h"

// Avro's deflate codec has no checksum, and a file cut between two blocks is well formed. So the
// manifests and lists that Tarn writes have a hash of the whole file in their header. It is tied to
// the file's sync marker, so that a tool which rewrites the file but copies the header voids it.
namespace tarn::iceberg {

codec::AvroHeader WithRoomForChecksum(codec::AvroHeader header);
// `bytes` is a whole file with such a header.
std::string FillInChecksum(std::string bytes);
// Throws Code::kCorrupt if the file has a checksum, and fails it.
void VerifyChecksum(std::string_view bytes);

}  // namespace tarn::iceberg
