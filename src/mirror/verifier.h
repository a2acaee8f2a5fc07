#pragma once

#include <cstdint>
#include <future>
#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "mirror/journal.h"
#include "mirror/table_set.h"
#include "source/source.h"

namespace tarn::mirror {

// Answers requests to verify a mirror. The stream stands still while a snapshot of the source is
// opened, and then goes on to exactly that snapshot's position, where the mirror commits. The
// comparing is done in the background.
class Verifier {
 public:
  Verifier(const Context& context, Journal& journal, source::Source& source,
           const TableSet& tables);
  ~Verifier();

  // Takes up new requests, and stores an answer that is ready.
  void Poll();
  bool idle() const { return requests_.empty(); }
  // False while the stream must not be read.
  bool LetsReceive(source::ChangeStream& stream);
  bool WantsCheckpoint(source::Position position) const;
  void AfterCheckpoint(source::ChangeStream& stream);

 private:
  enum class Stage : uint8_t { kIdle, kOpening, kCatchingUp, kComparing };

  // What one snapshot gave.
  struct Round {
    std::string error;
    std::vector<Verdict> verdicts;
    std::set<std::string> unsettled;  // Tables that were truncated or altered under the snapshot.
  };

  bool AwaitsCopies() const;
  void EndRound(Round round);
  void Open();
  void StartComparing();
  void Answer(const std::string& error);

  const Context& context_;
  Journal& journal_;
  source::Source& source_;
  const TableSet& tables_;
  std::map<int64_t, std::string> requests_;  // Their tokens.
  Stage stage_ = Stage::kIdle;
  Duration asked_{};  // These two on the monotonic clock.
  Duration opened_{};
  std::stop_source stop_;
  std::future<source::Snapshot> opening_;
  source::Snapshot snapshot_;
  std::map<std::string, Verdict> settled_;
  int rounds_ = 0;
  std::future<Round> comparing_;
};

}  // namespace tarn::mirror
