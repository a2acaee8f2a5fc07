#pragma once

#include <memory>

#include "base/stop_switch.h"
#include "storage/azure/settings.h"
#include "storage/remote/client.h"
#include "storage/request_counters.h"

namespace tarn::storage::azure {

// For one account of Azure Blob Storage. A URL of anything else is Code::kDenied. After `stop`, a
// request that takes more than a few seconds is Code::kCancelled.
std::unique_ptr<remote::Client> MakeClient(Settings settings, RequestCounters& counters,
                                           StopSwitch stop);

}  // namespace tarn::storage::azure
