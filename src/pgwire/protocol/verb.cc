#include "pgwire/protocol/verb.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "dialect/cursor.h"
#include "dialect/expressions.h"
#include "pgwire/protocol/copy.h"

namespace tarn::pgwire {
namespace {

using dialect::Token;
using dialect::Tokens;
using Kind = Verb::Kind;

bool Writes(const Token& token) { return token.IsAny({"insert", "update", "delete", "merge"}); }

// The word that follows the queries of a WITH.
size_t AfterWith(const Tokens& tokens) {
  for (size_t i = 1; i < tokens.size(); i = tokens.Skip(i)) {
    if (tokens[i - 1].Is(")") && (Writes(tokens[i]) || tokens[i].IsAny({"select", "from"})))
      return i;
  }
  return 0;
}

// A CREATE, ALTER or DROP.
Verb Definition(const Tokens& tokens) {
  size_t i = 1;
  while (tokens[i].IsAny({"or", "replace", "temp", "temporary", "unique", "external"})) ++i;
  bool at_once = !tokens[i - 1].IsAny({"temp", "temporary"}) &&
                 tokens[i].IsAny({"namespace", "schema", "database", "view", "materialized",
                                  "dynamic", "named", "mirror", "agent", "user", "cluster"});
  if (tokens[i].Is("table")) {
    const size_t action = tokens.NameEnd(tokens[i + 1].Is("if") ? i + 3 : i + 1);
    at_once = tokens[0].Is("drop") || (tokens[action].Is("rename") && tokens[action + 1].Is("to"));
  }
  std::string name(tokens[0].text);
  if (tokens[i].IsAny({"materialized", "dynamic", "named"}))
    name += Format(" {}", tokens[i++].text);
  if (tokens[i].word()) name += Format(" {}", tokens[i].text);
  const bool gives_token = tokens[i].Is("agent") && !tokens[0].Is("drop");
  return {gives_token ? Kind::kCall : Kind::kOther, ToUpper(name), at_once};
}

Verb Explained(const Tokens& tokens) {
  for (size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i].IsAny({"analyze", "analyse"})) return {Kind::kCall, "EXPLAIN"};
  }
  return {Kind::kShow, "EXPLAIN"};
}

}  // namespace

std::string Verb::Tag(std::optional<int64_t> rows) const {
  constexpr std::array kCounted = {"UPDATE", "DELETE", "MERGE", "COPY", "FETCH", "MOVE"};
  const int64_t count = rows.value_or(0);
  if (name == "INSERT") return Format("INSERT 0 {}", count);
  if (std::ranges::count(kCounted, name) > 0) {
    return Format("{} {}", name, count);
  }
  const bool selects =
      kind == Kind::kQuery || (rows && (name == "CREATE TABLE" || name == "EXECUTE"));
  return selects ? Format("SELECT {}", count) : name;
}

Verb FindVerb(const Tokens& tokens) {
  if (tokens.size() == 0) return {};
  const size_t at = tokens[0].Is("with") ? AfterWith(tokens) : 0;
  const Token word = tokens[at];
  const std::string name = word.word() ? ToUpper(word.text) : "";
  if (word.IsAny({"select", "with", "from", "values", "table", "(", "pivot", "unpivot"})) {
    return {Kind::kQuery, "SELECT"};
  }
  if (Writes(word)) {
    const dialect::Cursor in(tokens, at + 1);
    const bool exports = in.Sees({"into", "function"}) ||
                         (in.Sees({"into", "table", "function"}) && in.Peek(4).Is("("));
    return {exports ? Kind::kOther : Kind::kWrite, name, exports};
  }
  if (word.Is("copy") && FindCopyStream(tokens)) return {Kind::kCopy, name};
  if (word.Is("truncate")) return {Kind::kWrite, "TRUNCATE TABLE"};
  if (word.IsAny({"show", "describe", "desc", "summarize"})) return {Kind::kShow, "SHOW"};
  if (word.Is("explain")) return Explained(tokens);
  if (word.IsAny({"call", "verify", "check", "pragma", "execute"}))
    return {Kind::kCall, name, word.Is("verify")};
  if (word.Is("begin")) return {Kind::kBegin, name};
  if (word.Is("start")) return {Kind::kBegin, "START TRANSACTION"};
  if (word.IsAny({"commit", "end"})) return {Kind::kCommit, "COMMIT"};
  if (word.IsAny({"rollback", "abort"})) {
    return {tokens[1].Is("to") || tokens[2].Is("to") ? Kind::kSavepoint : Kind::kRollback,
            "ROLLBACK"};
  }
  if (word.IsAny({"savepoint", "release"})) return {Kind::kSavepoint, name};
  if (word.IsAny({"declare", "close"})) return {Kind::kCursor, name + " CURSOR"};
  if (word.IsAny({"fetch", "move"})) return {Kind::kCursor, name};
  if (word.IsAny({"deallocate", "discard"}) && tokens[tokens.size() - 1].Is("all")) {
    return {Kind::kSession, name + " ALL"};
  }
  if (word.IsAny({"set", "reset", "use", "prepare", "deallocate", "unlisten"}))
    return {Kind::kSession, name};
  if (word.IsAny({"create", "alter", "drop"})) return Definition(tokens);
  return {Kind::kOther, name, word.IsAny({"grant", "revoke", "rename"})};
}

SelectList::SelectList(const Tokens& tokens) {
  if (!tokens[0].Is("select")) return;
  size_t begin = 1;
  for (size_t i = 1;; i = tokens.Skip(i)) {
    const bool last = i >= tokens.size() || dialect::StartsClause(tokens[i]);
    if (!last && !tokens[i].Is(",")) continue;
    begins_[i] = begin;
    if (last) return;
    begin = i + 1;
  }
}

bool SelectList::Has(dialect::Span item) const {
  const auto found = begins_.find(item.end);
  return found != begins_.end() && found->second == item.begin;
}

}  // namespace tarn::pgwire
