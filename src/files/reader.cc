#include "files/reader.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/units.h"
#include "codec/parquet_io.h"
#include "files/streams.h"
#include "files/text/record.h"
#include "files/text/text_reader.h"
#include "files/typed_reader.h"

namespace tarn::files {
namespace {

Compression FindCompression(Object& object, const Options& options) {
  if (options.compression != Compression::kAuto) return options.compression;
  const Compression named = CompressionOfName(object.info().url);
  const bool typed = options.format != FileFormat::kAuto && !IsText(options.format);
  if (typed && named == Compression::kAuto) return Compression::kNone;  // Its start is not needed.
  const std::string_view start = object.Hold(0, kChunkBytes);
  // A name such as `x.parquet.gz` often speaks of the compression within the file.
  if (FormatOfBytes(start) != FileFormat::kAuto) return Compression::kNone;
  if (const Compression marked = CompressionOfBytes(start); marked != Compression::kAuto)
    return marked;
  return named == Compression::kAuto ? Compression::kNone : named;
}

// The formats with types are not read from start to end.
std::shared_ptr<Object> Gather(const storage::Env& env, const Object& object,
                               const Stream& stream) {
  const int64_t limit = env.memory.limit_bytes() / 8;
  std::string bytes;
  for (std::string more; !(more = stream()).empty();) {
    bytes += more;
    if (std::ssize(bytes) <= limit) continue;
    throw Error(
        Code::kUnsupported,
        "it is compressed as a whole, and expands past {}; decompress it first, or raise --memory",
        FormatBytes(limit));
  }
  return std::make_shared<Object>(object.info(), std::move(bytes));
}

}  // namespace

bool Expected::AllText() const {
  return std::ranges::all_of(columns, [](const table::Field& field) {
    return field.type.kind == table::TypeKind::kString;
  });
}

void Expected::MeetOnlyOthers(const std::string& url) const {
  if (!needed) return;
  throw Error(Code::kInvalid, "cannot read {}: it has none of the table's columns, such as {}", url,
              columns.front().name);
}

void Expected::MeetOther(const std::string& url, std::string_view name) const {
  if (declared) return;
  const std::string cause =
      Format("has the column {}, which the sample lacks; {}", Excerpt(name), kInferenceRemedy);
  if (complete) throw Error(Code::kInvalid, "it {}", cause);
  notice("other", Format("{} {}", url, cause));
}

std::unique_ptr<Reader> OpenReader(const storage::Env& env, std::shared_ptr<Object> object,
                                   Options options, const Expected& expected) {
  const std::string url = object->info().url;
  if (options.format == FileFormat::kAuto) options.format = FormatOfName(url);
  Stream stream;
  codec::GuardParquet("read", url, [&] {
    options.compression = FindCompression(*object, options);
    stream = Decompress(ReadObject(object), options.compression);
    if (options.format == FileFormat::kAuto) {
      std::string start = stream();
      options.format = FormatOfBytes(start);
      stream = Prepend(std::move(start), std::move(stream));
    }
    if (options.format == FileFormat::kAuto || IsText(options.format)) return;
    if (options.compression != Compression::kNone) object = Gather(env, *object, stream);
    stream = nullptr;
  });
  if (stream) return OpenText(env, url, std::move(stream), options, expected);
  return OpenTyped(env, std::move(object), options.format, expected);
}

}  // namespace tarn::files
