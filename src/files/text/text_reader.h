#pragma once

#include <memory>
#include <string>

#include "files/reader.h"
#include "files/streams.h"

namespace tarn::files {

// For CSV, TSV and JSON rows, or with FileFormat::kAuto whichever it is. `stream` is not
// compressed.
std::unique_ptr<Reader> OpenText(const storage::Env& env, std::string url, Stream stream,
                                 const Options& options, const Expected& expected);

}  // namespace tarn::files
