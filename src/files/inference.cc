#include "files/inference.h"

#include <algorithm>
#include <exception>
#include <vector>

#include "base/error.h"
#include "base/parallel.h"
#include "files/hive.h"
#include "files/reader.h"
#include "files/text/scalars.h"

namespace tarn::files {
namespace {

constexpr int kRulesVersion = 1;  // Raise it whenever a file could be inferred otherwise.
constexpr int64_t kBytesPerThread = 64 << 20;
constexpr int64_t kMaxThreads = 32;
constexpr size_t kFilesAtOnce = 512;

}  // namespace

Shape Inference::OfSample(std::span<const storage::ObjectInfo> files) {
  const auto threads = static_cast<size_t>(
      std::clamp<int64_t>(spec_.env.memory.limit_bytes() / kBytesPerThread, 2, kMaxThreads));
  Shape named{.kind = table::TypeKind::kStruct};
  Shape nameless{.kind = table::TypeKind::kStruct, .nameless = true};
  std::exception_ptr first_failure;
  for (size_t start = 0; start < files.size(); start += kFilesAtOnce) {
    std::vector<Found> found(std::min(kFilesAtOnce, files.size() - start));
    std::vector<std::exception_ptr> failures(found.size());
    ParallelFor(found.size(), threads, [&](size_t i) {
      if (spec_.stop.stop_requested()) throw Error(Code::kCancelled, "the statement was cancelled");
      try {
        found[i] = OfFile(files[start + i], false);
      } catch (const Error& error) {
        if (error.code() != Code::kInvalid && error.code() != Code::kCorrupt) throw;
        failures[i] = std::current_exception();
      }
    });
    for (size_t i = 0; i < found.size(); ++i) {
      if (!first_failure) first_failure = failures[i];
      const Shape& shape = found[i].shape;
      Merge(shape.nameless ? nameless : named, shape, found[i].typed ? Clash::kKeep : Clash::kText);
    }
    if (named.members.size() > kMaxColumns) {
      throw Error(Code::kInvalid, "the files have over {} different columns; give a structure",
                  kMaxColumns);
    }
  }
  // A header that nothing shows to be one, as in a file with no rows, is known by the others'.
  if (!named.members.empty()) return named;
  if (nameless.members.empty() && first_failure) std::rethrow_exception(first_failure);
  return nameless;
}

Shape Inference::OfAllRows(const storage::ObjectInfo& file) { return OfFile(file, true).shape; }

std::shared_ptr<Object> Inference::Open(const storage::ObjectInfo& file) {
  auto object = std::make_shared<Object>(spec_.store, spec_.cache, file);
  const std::scoped_lock lock(mutex_);
  auto held = held_.extract(object->Key());
  return held ? std::move(held.mapped()) : object;
}

Inference::Found Inference::OfFile(const storage::ObjectInfo& file, bool all_rows) {
  const std::shared_ptr<Object> object = Open(file);
  const std::string key =
      Format("shape {} {} {} {}", kRulesVersion, all_rows, spec_.options.Key(), object->Key());
  storage::DiskCache* cache = object->remote() && !file.etag.empty() ? spec_.cache : nullptr;
  if (const auto known = cache != nullptr ? cache->Get(key) : std::nullopt) {
    return {ParseShape(known->substr(1)), known->front() == 'T'};
  }
  const Expected nothing{
      .notice = [](const std::string& /*topic*/, const std::string& /*text*/) {}};
  std::unique_ptr<Reader> reader = OpenReader(spec_.env, object, spec_.options, nothing);
  const Found found{reader->Infer(all_rows), reader->typed()};
  reader.reset();
  if (cache != nullptr) cache->Put(key, (found.typed ? "T" : "t") + Serialize(found.shape));
  const std::scoped_lock lock(mutex_);
  held_bytes_ += object->held_bytes();
  if (held_bytes_ <= spec_.env.memory.limit_bytes() / 32) held_.emplace(object->Key(), object);
  return found;
}

Shape ShapeOfFolders(const std::string& url) {
  Shape shape{.kind = table::TypeKind::kStruct};
  for (const auto& [name, value] : ParseFolders(url)) {
    Shape& column = shape.members.emplace_back();
    if (value && !value->empty()) column = InferScalar(*value, true, {.declared = true});
    const bool is_time =
        column.kind >= table::TypeKind::kDate && column.kind < table::TypeKind::kString;
    const bool is_iso = value && value->size() > 4 && (*value)[4] == '-';
    // A version such as 1.10 is not the number 1.1.
    const bool is_fraction = column.kind == table::TypeKind::kDouble;
    if ((is_time && !is_iso) || (is_fraction && value->ends_with('0') && !value->ends_with(".0")) ||
        (value && value->find(',') != std::string::npos))
      column = {.kind = table::TypeKind::kString};
    column.name = name;
  }
  return shape;
}

}  // namespace tarn::files
