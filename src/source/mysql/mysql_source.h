#pragma once

#include <memory>
#include <string>

#include "source/connector.h"

namespace tarn::source::mysql {

std::unique_ptr<Connector> MakeConnector(const std::string& url);

}  // namespace tarn::source::mysql
