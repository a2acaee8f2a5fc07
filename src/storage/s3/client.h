#pragma once

#include <memory>

#include "base/clock.h"
#include "base/stop_switch.h"
#include "storage/remote/client.h"
#include "storage/request_counters.h"
#include "storage/s3/settings.h"

namespace tarn::storage::s3 {

// For S3, or a store that speaks its protocol. After `stop`, a request that takes more than a few
// seconds is Code::kCancelled.
std::unique_ptr<remote::Client> MakeClient(Settings settings, RequestCounters& counters,
                                           Clock& clock, StopSwitch stop);

}  // namespace tarn::storage::s3
