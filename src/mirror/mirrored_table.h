#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "catalog/catalog.h"
#include "iceberg/alteration.h"
#include "iceberg/snapshot_change.h"
#include "maintenance/autopilot.h"
#include "mirror/applier.h"
#include "mirror/context.h"
#include "mirror/copier.h"
#include "mirror/journal.h"
#include "mirror/protocol.h"
#include "mirror/spool.h"
#include "state/upkeep.h"

namespace tarn::mirror {

// One table of a running mirror: its record, and the files behind each phase. Every change to the
// record goes into the journal. Accept() and Prepare() leave the journal alone, so that different
// tables may do them side by side; they throw Code::kCorrupt when only a fresh copy will do.
class MirroredTable {
 public:
  // The record is stored under `key_prefix` and the name.
  MirroredTable(const Context& context, Journal& journal, const char* key_prefix, std::string name,
                TableRecord record);

  const std::string& name() const { return name_; }
  const TableRecord& record() const { return record_; }
  iceberg::TableName lake_name() const;
  bool active() const { return phase() == Phase::kCopying || phase() == Phase::kStreaming; }
  bool paused() const { return context_.definition.Pauses(name_); }
  bool is_spooling() const { return spool_ != nullptr; }
  const std::string& index_id() const;
  Phase phase() const { return record_.phase; }
  // Its changes are wanted from here. No commit may be at a lower position.
  source::Position from() const { return from_; }
  TableStatus Status() const;
  maintenance::JobTable ForAutopilot() const;  // Of a streaming table that has been described.

  // Takes up where the last runner left off. `stored` is the lake's table, or null.
  void Resume(iceberg::MetadataPtr stored, FinishedRanges finished);
  // Takes the source's latest description, which shows no drift. True if it is a new one.
  bool Describe(const source::TableInfoPtr& info);
  void StartCopy(const source::TableInfoPtr& info, const source::Renames& renames,
                 source::Position from);
  // Of a streaming table. Throws Code::kCorrupt if only a fresh copy will do.
  void Reshape(const source::Reshape& reshape);
  // Of a streaming table, whose new name the lake does not have. It writes the journal.
  void Rename(const source::TableInfo& info);
  void NoteDoubt(const source::Doubt& doubt);
  // These four give up the copy and the changes that are not committed. Committed rows stay.
  void Wait(const std::string& reason);
  void AwaitUser(const std::string& reason);
  void Fail(const std::string& reason, bool until_options_change);
  void MarkDropped(const std::string& reason);
  // Hands the record's key to a new object that waits for a copy, whatever the source's table has
  // become. This one goes on under kOutgoingPrefix.
  std::unique_ptr<MirroredTable> MakeSuccessor(const std::string& reason, bool asked_for);
  void Forget();  // Leaves no record.

  // Absent if no range is left to copy.
  std::optional<CopyTask> MakeCopyTask();
  void Record(CopyEvent::Planned plan);
  void Record(CopyEvent::Finished finished);
  // The position from which the copy may be shown. Absent until it has all its ranges.
  std::optional<source::Position> ShowableFrom() const;

  void Accept(const source::TableChanges& changes);
  bool has_pending() const;
  // The commit that brings the table up to `position`. For a copy, this catches it up.
  iceberg::SnapshotEdit Prepare(source::Position position);
  // To be journalled before the commit: from here on the copy's files may be in use.
  void Offer();
  // The commit has won, or may have, so its files must stay.
  void HandOver();
  void Committed(iceberg::MetadataPtr metadata);
  // Makes the spool durable. The journal must then be written with the new watermark.
  void SyncSpool();

 private:
  void Save();
  void Leave(Phase phase, const std::string& reason);
  void Adopt(const source::TableInfoPtr& info);
  void ResumeStreaming();
  void BecomeStreaming();
  void MakeApplier();
  void ReplaySpool(const Window& window, const std::function<void()>& make_applier);
  void EraseRanges();
  catalog::Site Place(const table::Schema& schema, const std::string& location) const;
  bool IsRefusedName(const Error& error) const;  // From Place(), by an agent's server.
  void UpgradeFormat();
  void RenameColumns(const source::Renames& renames);
  void Alter(const std::vector<iceberg::Alteration>& alterations);
  void FollowCompactions();
  void PinOldRows();
  void OpenSpool();
  Layout MakeLayout() const;
  std::vector<table::DataFile> CopiedFiles() const;
  void PrepareShow(iceberg::SnapshotEdit& edit);

  const Context& context_;
  Journal& journal_;
  const char* key_prefix_;
  std::string name_;
  TableRecord record_;
  source::TableInfoPtr info_;
  source::Position from_{};
  iceberg::MetadataPtr metadata_;
  iceberg::PartitionSpec spec_;
  std::unique_ptr<Applier> applier_;  // Made at the first change, since it reads the table.
  std::unique_ptr<Spool> spool_;
  std::unique_ptr<state::Hold> pin_;  // On the rows whose insertion times a copy keeps.
  FinishedRanges finished_;
  std::shared_ptr<CopyControl> control_ = std::make_shared<CopyControl>();
  int64_t copied_rows_ = 0;
  int64_t copied_bytes_ = 0;       // Of the source.
  std::string lost_deleted_rows_;  // Why the copy that is being shown lacks them.
};

// Completes the renaming of a table that a crash cut short. `record` has a former name.
void FinishRename(const Context& context, TableRecord& record);

// The options that decide whether a value fits, as one text.
std::string ValueOptionsOf(const Definition& definition);

}  // namespace tarn::mirror
