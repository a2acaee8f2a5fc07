#pragma once

#include <functional>
#include <string_view>

#include "files/options.h"
#include "files/shape.h"
#include "table/schema.h"

// Single values, as text files and folders' names spell them.
namespace tarn::files {

// How one file spells them.
struct Notation {
  char decimal_mark = 0;                // Zero if it is not known.
  bool may_have_comma = false;          // As its mark, if that is not known.
  bool may_group_by_point = false;      // As in 1.234 for a thousand and more. Likewise.
  std::function<DayOrder()> day_order;  // Asked only for a date that needs it. May be empty.
  std::function<void()> on_finer;       // For a time that is cut to microseconds. May be empty.
  // The types are the user's, so 007 may be a number, 1 true, and a number seconds since 1970.
  bool declared = false;
};

// The narrowest shape that loses nothing of `text`. With `may_be_number` false, it is text or a
// time.
Shape InferScalar(std::string_view text, bool may_be_number, const Notation& notation);

// `type` is not nested. Code::kInvalid, with the cause alone, if the value would change.
table::Literal ParseScalar(std::string_view text, const table::Type& type,
                           const Notation& notation);

// The mark that `text` shows to be its decimal one, as 1,5 does and 1,500 does not. Else zero.
char ShownDecimalMark(std::string_view text);

}  // namespace tarn::files
