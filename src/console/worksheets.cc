#include "console/worksheets.h"

#include <algorithm>
#include <utility>

#include "console/limits.h"
#include "rest/http/message.h"

namespace tarn::console {

std::string Worksheets::Open(const VisitPtr& visit) {
  Sheet sheet{MakeSecret(), visit,
              std::make_unique<sql::Connection>(lake_, engine_, visit->user_id),
              lake_.env.clock.Monotonic()};
  std::unique_lock lock(mutex_);
  MakeRoom(visit->user_id);
  std::string id = sheets_.emplace_back(std::move(sheet)).id;
  lock.unlock();
  Sweep();
  return id;
}

std::shared_ptr<sql::Connection> Worksheets::Take(const VisitPtr& visit, const std::string& id) {
  std::unique_lock lock(mutex_);
  const auto sheet = Find(visit, id);
  if (sheet == sheets_.end()) {
    throw rest::Refusal(410, "NotFoundException",
                        "nothing was run, since this worksheet's session has ended; its settings "
                        "are gone, and any open transaction was rolled back");
  }
  if (std::exchange(sheet->taken, true)) {
    throw rest::Refusal(409, "BadRequestException",
                        "this worksheet is still running a statement; cancel it, or wait");
  }
  lock.unlock();
  return {sheet->connection.get(), [this, sheet](sql::Connection* /*connection*/) {
            const std::scoped_lock giving_back(mutex_);
            sheet->taken = false;
            sheet->used = lake_.env.clock.Monotonic();
          }};
}

void Worksheets::Close(const VisitPtr& visit, const std::string& id) {
  std::unique_lock lock(mutex_);
  if (const auto sheet = Find(visit, id); sheet != sheets_.end()) sheet->closed = true;
  lock.unlock();
  Sweep();
}

void Worksheets::Sweep() {
  std::list<Sheet> ended;  // Rolled back once the lock is free.
  const std::scoped_lock lock(mutex_);
  const Duration now = lake_.env.clock.Monotonic();
  for (auto next = sheets_.begin(); next != sheets_.end();) {
    const auto sheet = next++;
    if (sheet->taken) continue;
    if (sheet->closed || sheet->visit->ended || now - sheet->used >= kWorksheetIdleTime) {
      ended.splice(ended.end(), sheets_, sheet);
    }
  }
}

std::list<Worksheets::Sheet>::iterator Worksheets::Find(const VisitPtr& visit,
                                                        const std::string& id) {
  return std::ranges::find_if(sheets_, [&](const Sheet& sheet) {
    return sheet.visit == visit && sheet.id == id && !sheet.closed;
  });
}

void Worksheets::MakeRoom(const std::string& user_id) {
  size_t count = 0;
  Sheet* oldest = nullptr;
  for (Sheet& sheet : sheets_) {
    if (sheet.visit->user_id != user_id || sheet.closed) continue;
    ++count;
    if (!sheet.taken && (oldest == nullptr || sheet.used < oldest->used)) oldest = &sheet;
  }
  if (count < kMaxWorksheetsOfUser && sheets_.size() < kMaxWorksheets) return;
  if (oldest == nullptr) {
    throw rest::Refusal(429, "BadRequestException",
                        "too many worksheets are in use; close one, or try again later");
  }
  oldest->closed = true;
}

}  // namespace tarn::console
