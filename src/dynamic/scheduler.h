#pragma once

#include <stop_token>

#include "dynamic/refresher.h"
#include "maintenance/autopilot.h"

// Each of these also gives `autopilot` the tables to keep tidy, and logs what fails.
namespace tarn::dynamic {

// Keeps each dynamic table within its target lag until it is stopped, or stands by while another
// process does. It follows their definitions as they change.
void RunSchedule(const catalog::Lake& lake, const Refresher& refresher,
                 maintenance::Autopilot& autopilot, const std::stop_token& stop);

// Refreshes each that has a target lag, once. False if one failed, or it was stopped.
bool RunOnce(const catalog::Lake& lake, const Refresher& refresher,
             maintenance::Autopilot& autopilot, const std::stop_token& stop);

}  // namespace tarn::dynamic
