#pragma once

#include <memory>

#include "source/mysql/feed.h"
#include "source/mysql/followed_tables.h"
#include "source/patterns.h"
#include "source/source.h"

namespace tarn::source::mysql {

// `around` and `patterns` must outlive it.
std::unique_ptr<ChangeStream> OpenStream(Replica replica, const Surroundings& around,
                                         const Patterns& patterns, const Bookmark& from);

}  // namespace tarn::source::mysql
