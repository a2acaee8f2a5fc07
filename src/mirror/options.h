#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "base/clock.h"
#include "mirror/history.h"
#include "source/source.h"

namespace tarn::mirror {

using OptionValues = std::map<std::string, std::string>;

struct Options {
  // Throws Code::kInvalid, naming the option.
  static Options Parse(const OptionValues& values);

  Duration commit_interval = std::chrono::seconds(2);
  size_t copy_parallelism = 0;   // 0: one for each thread.
  int64_t copy_range_bytes = 0;  // 0: by the table's size.
  bool metadata_columns = true;
  int32_t format_version = 2;  // The least that its tables have.
  bool maintenance = true;     // Of the tables whose properties do not say.
  History history = ParseHistory("daily 7d");
  std::string namespace_prefix;
  source::TypeOptions types;
  source::StreamOptions stream;
};

}  // namespace tarn::mirror
