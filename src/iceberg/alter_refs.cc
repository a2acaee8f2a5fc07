#include <algorithm>

#include "base/error.h"
#include "iceberg/draft.h"

namespace tarn::iceberg {
namespace {

std::string_view KindOf(bool tag) { return tag ? "tag" : "branch"; }

void CheckKind(const std::string& name, const Ref& ref, bool tag) {
  if (ref.tag == tag) return;
  throw Error(Code::kInvalid, "\"{}\" is a {}, not a {}", name, KindOf(ref.tag), KindOf(tag));
}

const Snapshot& Require(const Metadata& metadata, SnapshotId id) {
  if (const Snapshot* snapshot = metadata.FindSnapshot(id)) return *snapshot;
  throw Error(Code::kNotFound, "it has no snapshot {}; its snapshots table lists those it has",
              static_cast<int64_t>(id));
}

std::optional<SnapshotId> Current(const Draft& draft) {
  const auto main = draft.refs.find(kMainBranch);
  return main == draft.refs.end() ? std::nullopt : std::optional(main->second.snapshot_id);
}

SnapshotId Target(Draft& draft, const PutRef& put, bool exists) {
  if (put.snapshot_id) return Require(draft.base, *put.snapshot_id).id;
  if (const std::optional<SnapshotId> current = Current(draft)) return *current;
  if (put.tag || exists) {
    throw Error(Code::kInvalid, "it has no current snapshot for the {} \"{}\"; write to it first",
                KindOf(put.tag), put.name);
  }
  if (!draft.empty_snapshot) draft.empty_snapshot = NewSnapshotId(draft.random);
  return *draft.empty_snapshot;
}

template <typename T>
void SetRetention(std::optional<T>& kept, std::optional<T> wanted, const std::string& name) {
  if (!wanted) return;
  if (*wanted <= 0) throw Error(Code::kInvalid, "the retention of \"{}\" must be above 0", name);
  kept = wanted;
}

}  // namespace

void Alter(Draft& draft, const PutRef& put) {
  if (put.name.empty()) throw Error(Code::kInvalid, "a {} needs a name", KindOf(put.tag));
  const auto old = draft.refs.find(put.name);
  const bool exists = old != draft.refs.end();
  if (exists && !put.may_replace) {
    if (put.if_not_exists) return;
    throw Error(Code::kExists, "it has a {} \"{}\" already; replace it, or choose another name",
                KindOf(old->second.tag), put.name);
  }
  if (!exists && !put.may_create) {
    throw Error(Code::kNotFound, "it has no {} \"{}\"; create it", KindOf(put.tag), put.name);
  }
  if (put.tag && (put.max_snapshot_age_ms || put.min_snapshots_to_keep)) {
    throw Error(Code::kInvalid, "the tag \"{}\" keeps one snapshot; only a branch retains more",
                put.name);
  }
  Ref ref = exists ? old->second : Ref{.tag = put.tag};
  CheckKind(put.name, ref, put.tag);
  ref.snapshot_id = Target(draft, put, exists);
  SetRetention(ref.max_ref_age_ms, put.max_ref_age_ms, put.name);
  SetRetention(ref.max_snapshot_age_ms, put.max_snapshot_age_ms, put.name);
  SetRetention(ref.min_snapshots_to_keep, put.min_snapshots_to_keep, put.name);
  draft.refs[put.name] = ref;
}

void Alter(Draft& draft, const DropRef& drop) {
  if (drop.name == kMainBranch && !drop.tag) {
    throw Error(Code::kInvalid, "the main branch cannot be dropped; TRUNCATE empties it");
  }
  const auto ref = draft.refs.find(drop.name);
  if (ref == draft.refs.end()) {
    if (drop.if_exists) return;
    throw Error(Code::kNotFound, "it has no {} \"{}\"", KindOf(drop.tag), drop.name);
  }
  CheckKind(drop.name, ref->second, drop.tag);
  draft.refs.erase(ref);
}

void Alter(Draft& draft, const SetCurrentSnapshot& set) {
  const Snapshot& target = Require(draft.base, set.snapshot_id);
  if (set.ancestor_only) {
    const std::optional<SnapshotId> current = Current(draft);
    const auto ancestors =
        draft.base.Ancestors(current ? draft.base.FindSnapshot(*current) : nullptr);
    if (std::ranges::count(ancestors, &target) == 0) {
      throw Error(Code::kInvalid,
                  "snapshot {} is no ancestor of the current one; use set_current_snapshot",
                  static_cast<int64_t>(target.id));
    }
  }
  draft.refs[std::string(kMainBranch)].snapshot_id = target.id;
}

}  // namespace tarn::iceberg
