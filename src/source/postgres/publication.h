#pragma once

#include <map>
#include <string>
#include <vector>

#include "source/postgres/catalog_image.h"
#include "source/postgres/connection.h"

namespace tarn::source::postgres {

// Empty if the publication is gone, or does not publish every kind of change of each partition
// under its own name.
std::string FindPublicationId(Connection& connection, const std::string& name);

// A mirror's own publication. It lists each table by itself, so that it never takes in one that has
// no replica identity.
class Publication {
 public:
  Publication(Connection& connection, std::string name);

  // With those of the tables that are not locked. Call it before the slot is made.
  void Create(const std::vector<TableInfoPtr>& tables);
  void Drop();

  // Takes note of the members, for Publish().
  void Observe(const CatalogImage& image);
  // As Source::Publish().
  bool Publish(const std::vector<TableInfoPtr>& tables) { return Change(tables, true); }

 private:
  struct Tries {
    Duration last{};  // On the monotonic clock.
    Duration last_patient{};
  };

  bool Change(const std::vector<TableInfoPtr>& tables, bool slot_exists);
  bool Try(Oid table, const std::string& statements);

  Connection& connection_;
  const std::string name_;
  std::map<Oid, std::string> members_;
  std::map<Oid, Tries> locked_;
};

}  // namespace tarn::source::postgres
