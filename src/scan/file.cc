#include "scan/file.h"

#include "base/error.h"
#include "codec/parquet_reader.h"

namespace tarn::scan {

std::unique_ptr<codec::FileReader> OpenFile(const storage::Env& env, const table::DataFile& file) {
  switch (file.format) {
    case table::FileFormat::kParquet:
      return codec::OpenParquet(env, file.path, file.size_bytes);
    case table::FileFormat::kOrc:
    case table::FileFormat::kAvro:
      throw Error(Code::kUnsupported, "cannot read {}: ORC and Avro are not supported", file.path);
    case table::FileFormat::kPuffin:
      break;
  }
  throw Error(Code::kCorrupt, "the manifest lists the Puffin file {} as a file of rows", file.path);
}

}  // namespace tarn::scan
