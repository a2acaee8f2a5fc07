#pragma once

#include <map>
#include <vector>

#include "codec/avro_decoder.h"
#include "iceberg/manifest_schema.h"
#include "table/data_file.h"

namespace tarn::iceberg {

// Reads a manifest entry's map by column id, of the type `array`, into the member of `stats` that
// `map` stands for. With `only`, other columns are passed over, which takes far less time.
void ReadStats(codec::AvroDecoder& in, const codec::AvroType& array, ManifestColumn map,
               const std::vector<table::FieldId>* only,
               std::map<table::FieldId, table::ColumnStats>& stats);

}  // namespace tarn::iceberg
