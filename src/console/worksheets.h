#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "console/visits.h"
#include "sql/connection.h"

namespace tarn::console {

// Connections that keep their settings and their transaction between requests. One ends with its
// visit, or after kWorksheetIdleTime, and its transaction is then rolled back. Safe from any
// thread.
class Worksheets {
 public:
  Worksheets(const catalog::Lake& lake, engine::Engine& engine) : lake_(lake), engine_(engine) {}

  // Returns its id. Past kMaxWorksheetsOfUser it ends the one that the user has left longest.
  std::string Open(const VisitPtr& visit);
  // Nobody else can take it while the pointer lives, which must not be longer than this object.
  // Throws a Refusal: 410 if it has ended, and 409 if it is taken.
  std::shared_ptr<sql::Connection> Take(const VisitPtr& visit, const std::string& id);
  void Close(const VisitPtr& visit, const std::string& id);
  void Sweep();

 private:
  struct Sheet {
    std::string id;
    VisitPtr visit;
    std::unique_ptr<sql::Connection> connection;
    Duration used{};
    bool taken = false;
    bool closed = false;
  };

  std::list<Sheet>::iterator Find(const VisitPtr& visit, const std::string& id);
  void MakeRoom(const std::string& user_id);

  const catalog::Lake& lake_;
  engine::Engine& engine_;
  std::mutex mutex_;
  std::list<Sheet> sheets_;
};

}  // namespace tarn::console
