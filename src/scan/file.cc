#include "scan/file.h"

#include "base/error.h"
#include "codec/avro_reader.h"
#include "codec/orc_reader.h"
#include "codec/parquet_reader.h"

namespace tarn::scan {

std::unique_ptr<codec::FileReader> OpenFile(const storage::Env& env, const table::DataFile& file) {
  switch (file.format) {
    case table::FileFormat::kParquet:
      return codec::OpenParquet(env, file.path, file.size_bytes);
    case table::FileFormat::kOrc:
      return codec::OpenOrc(env, file.path, file.size_bytes);
    case table::FileFormat::kAvro:
      return codec::OpenAvro(env, file.path, file.size_bytes, file.rows);
    case table::FileFormat::kPuffin:
      break;
  }
  throw Error(Code::kCorrupt, "the manifest lists the Puffin file {} as a file of rows", file.path);
}

}  // namespace tarn::scan
