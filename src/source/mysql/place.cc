#include "source/mysql/place.h"

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace tarn::source::mysql {
namespace {

constexpr int kVersion = 1;
constexpr int kOffsetBits = 40;

}  // namespace

uint64_t NumberOf(const std::string& file) {
  return std::strtoull(file.c_str() + (file.rfind('.') + 1), nullptr, 10);
}

Position Numbering::Of(const std::string& file, uint64_t offset) const {
  return Position{base + ((NumberOf(file) - NumberOf(first_file)) << kOffsetBits) + offset};
}

std::string Numbering::ToString(Position position) const {
  const uint64_t bits = std::max(static_cast<uint64_t>(position), base) - base;
  return Format("{}{:06}:{}", first_file.substr(0, first_file.rfind('.') + 1),
                NumberOf(first_file) + (bits >> kOffsetBits), bits % (uint64_t{1} << kOffsetBits));
}

Numbering Numbering::After(Position position, const std::string& first_file) {
  return {((static_cast<uint64_t>(position) >> kOffsetBits) + 1) << kOffsetBits, first_file};
}

Place Place::Parse(const std::string& details) {
  try {
    const auto json = nlohmann::json::parse(details);
    Place place{{json.at("base"), json.at("first_file")},
                {json.at("file"), json.at("offset"), json.at("created")}};
    if (json.contains("gtids")) place.gtids = GtidSet::Parse(json.at("gtids").get<std::string>());
    return place;
  } catch (const nlohmann::json::exception& error) {
    throw Error(Code::kCorrupt, "a mirror's stored place in the binary log is damaged: {}",
                error.what());
  }
}

std::string Place::Encode() const {
  nlohmann::json json = {
      {"version", kVersion}, {"base", numbering.base}, {"first_file", numbering.first_file},
      {"file", point.file},  {"offset", point.offset}, {"created", point.created}};
  if (gtids) json["gtids"] = gtids->ToString();
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace tarn::source::mysql
