#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "iceberg/alteration.h"
#include "iceberg/metadata.h"

namespace tarn::mirror {

// A tag at each multiple of `period` in UTC, which is kept for `keep`.
struct HistoryTier {
  Duration period{};
  Duration keep{};
};
using History = std::vector<HistoryTier>;

// Such as "hourly 48h, daily 35d", "every 10m 2h" or "none". Throws Code::kInvalid.
History ParseHistory(std::string_view text);

// The tiers' last boundaries up to `now`, as far as they are after `since`, each once.
std::vector<Instant> DueBoundaries(const History& history, Instant since, Instant now);

// The tag that marks the table's current snapshot as its state at `boundary`.
iceberg::PutRef TagAt(const History& history, Instant boundary, const iceberg::Metadata& table);

}  // namespace tarn::mirror
