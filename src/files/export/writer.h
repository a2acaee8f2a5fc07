#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>

#include "codec/parquet_compression.h"
#include "files/options.h"
#include "storage/env.h"
#include "table/schema.h"

namespace tarn::files {

// Encodes rows as one file, in bounded memory. Without Finish() there is no file. For one thread at
// a time.
class Writer {
 public:
  virtual ~Writer() = default;
  virtual void Write(const arrow::RecordBatch& rows) = 0;  // In the Arrow form of the schema.
  virtual void Finish() = 0;
};

struct Output {
  storage::Env env;
  std::string url;  // For messages.
  std::unique_ptr<storage::Upload> upload;
  const table::Schema& schema;  // It outlives the writer.
  Options options;
  codec::ParquetCompression parquet;
};

// `options.compression` is of the whole file. Parquet, ORC and Avro are compressed within anyway.
std::unique_ptr<Writer> MakeWriter(Output output);

std::unique_ptr<Writer> MakeTextWriter(Output output);
std::unique_ptr<Writer> MakeAvroWriter(Output output);

}  // namespace tarn::files
