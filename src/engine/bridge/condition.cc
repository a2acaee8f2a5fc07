#include "engine/bridge/condition.h"

#include <algorithm>

namespace tarn::engine {
namespace {

using table::Predicate;
using Op = Predicate::Op;

// Repeats are sought only among this many terms, so that long lists take linear time.
constexpr size_t kComparedTerms = 64;

void AddTerm(Predicate& whole, Predicate term) {
  if (term.op == whole.op) {
    for (Predicate& child : term.children) AddTerm(whole, std::move(child));
    return;
  }
  const auto same = [&](const Predicate& known) { return Same(known, term); };
  if (whole.children.size() > kComparedTerms || std::ranges::none_of(whole.children, same)) {
    whole.children.push_back(std::move(term));
  }
}

// `neutral` changes nothing in a list joined by `op`, and `decisive` settles it.
Condition Join(std::vector<Condition> parts, Op op, Op neutral, Op decisive) {
  const bool exact = std::ranges::all_of(parts, &Condition::exact);
  Predicate whole{.op = op};
  for (Condition& part : parts) {
    if (part.predicate.op == decisive) return {.predicate = {.op = decisive}, .exact = exact};
    if (part.predicate.op != neutral) AddTerm(whole, std::move(part.predicate));
  }
  if (whole.children.empty()) return {.predicate = {.op = neutral}, .exact = exact};
  if (whole.children.size() == 1)
    return {.predicate = std::move(whole.children[0]), .exact = exact};
  return {.predicate = std::move(whole), .exact = exact};
}

}  // namespace

Condition AllOf(std::vector<Condition> parts) {
  return Join(std::move(parts), Op::kAnd, Op::kTrue, Op::kFalse);
}

Condition AnyOf(std::vector<Condition> parts) {
  return Join(std::move(parts), Op::kOr, Op::kFalse, Op::kTrue);
}

Predicate Both(Predicate left, Predicate right) {
  return AllOf({{.predicate = std::move(left)}, {.predicate = std::move(right)}}).predicate;
}

bool Same(const Predicate& left, const Predicate& right) {
  return left.op == right.op && left.field == right.field && left.values == right.values &&
         std::ranges::equal(left.children, right.children, Same);
}

}  // namespace tarn::engine
