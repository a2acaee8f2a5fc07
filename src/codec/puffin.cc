#include "codec/puffin.h"

#include <cstring>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"

namespace tarn::codec {
namespace {

using Json = nlohmann::json;

// What ends a file, after the footer's JSON. The numbers are little-endian.
struct Trailer {
  uint32_t json_bytes = 0;
  uint32_t flags = 0;
};

constexpr uint32_t kCompressed = 1;
constexpr int kMaxDepth = 32;

PuffinBlob ParseBlob(const Json& json, int64_t blobs_end) {
  PuffinBlob blob{.type = json.at("type").get<std::string>()};
  const Json& offset = json.at("offset");
  const Json& length = json.at("length");
  if (offset.is_number_integer() && length.is_number_integer()) {
    blob.range = {.offset = offset.get<int64_t>(), .length = length.get<int64_t>()};
  }
  if (blob.range.offset < std::ssize(kPuffinMagic) || blob.range.length < 0 ||
      blob.range.length > blobs_end - blob.range.offset) {
    throw Error(Code::kCorrupt, "its footer lists a blob that lies outside the file");
  }
  for (const Json& id : json.at("fields")) {
    if (id.is_number_integer()) blob.fields.push_back(id.get<int32_t>());
  }
  if (const auto found = json.find("properties"); found != json.end() && found->is_object()) {
    for (const auto& [key, value] : found->items()) {
      if (value.is_string()) blob.properties[key] = value.get<std::string>();
    }
  }
  return blob;
}

std::vector<PuffinBlob> ParseFooter(std::string_view text, int64_t blobs_end) {
  try {
    const Json json = Json::parse(text, [](int depth, Json::parse_event_t, const Json&) {
      if (depth > kMaxDepth) throw Error(Code::kCorrupt, "its footer nests too deep");
      return true;
    });
    std::vector<PuffinBlob> blobs;
    for (const Json& blob : json.at("blobs")) blobs.push_back(ParseBlob(blob, blobs_end));
    return blobs;
  } catch (const Json::exception& error) {
    throw Error(Code::kCorrupt, "its footer is malformed ({})", error.what());
  }
}

}  // namespace

std::string EncodePuffinFooter(const std::vector<PuffinBlob>& blobs) {
  Json list = Json::array();
  for (const PuffinBlob& blob : blobs) {
    list.push_back({{"type", blob.type},
                    {"fields", blob.fields},
                    {"snapshot-id", -1},
                    {"sequence-number", -1},
                    {"offset", blob.range.offset},
                    {"length", blob.range.length},
                    {"properties", blob.properties}});
  }
  const std::string text =
      Json{{"blobs", std::move(list)}, {"properties", Json::object({{"created-by", "Tarn"}})}}.dump(
          -1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
  TARN_CHECK(std::in_range<int32_t>(text.size()));
  const Trailer trailer{.json_bytes = static_cast<uint32_t>(text.size())};
  return std::string(kPuffinMagic)
      .append(text)
      .append(reinterpret_cast<const char*>(&trailer), sizeof trailer)
      .append(kPuffinMagic);
}

std::optional<std::vector<PuffinBlob>> ListPuffinBlobs(std::string_view file) {
  constexpr size_t kMagicBytes = kPuffinMagic.size();
  Trailer trailer;
  if (file.size() < (3 * kMagicBytes) + sizeof trailer || !file.starts_with(kPuffinMagic) ||
      !file.ends_with(kPuffinMagic)) {
    throw Error(Code::kCorrupt, "it is cut short, or is not a Puffin file");
  }
  file.remove_suffix(sizeof trailer + kMagicBytes);
  std::memcpy(&trailer, file.data() + file.size(), sizeof trailer);
  const size_t json_start = file.size() - trailer.json_bytes;
  if (trailer.json_bytes > file.size() - (2 * kMagicBytes) ||
      !file.substr(0, json_start).ends_with(kPuffinMagic)) {
    throw Error(Code::kCorrupt, "its footer has the wrong size");
  }
  if ((trailer.flags & kCompressed) != 0) return std::nullopt;
  return ParseFooter(file.substr(json_start), static_cast<int64_t>(json_start - kMagicBytes));
}

}  // namespace tarn::codec
