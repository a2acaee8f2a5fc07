#pragma once

#include <memory>
#include <string>
#include <vector>

#include "iceberg/metadata.h"
#include "rest/call.h"
#include "storage/object_store.h"

// Which files a user may make the server reach with the server's own credentials.
namespace tarn::rest {

// A location that a client names, in the form to store. Code::kInvalid unless it is absolute.
std::string ReadLocation(const std::string& given);

// Code::kDenied unless the user may say where a table lies. The server believes a metadata file, so
// only an admin may put one where it can be written by other means.
void NeedToPlace(const Call& call);

// As iceberg::FoldersOf(). A user who could have
// rewritten its metadata file gets only those that are granted too.
std::vector<std::string> FoldersOf(const auth::Access& access, const iceberg::Metadata& table);

// Call it before a user who is no admin can write the table's files; see iceberg/confinement.h.
// False if the table has files elsewhere, which that would shut out.
bool Confine(const catalog::Lake& lake, const std::string& writer, const TableName& name,
             const iceberg::Metadata& table, const std::stop_token& stop);

// The files that are in some folders. For an admin, all. Safe from any
// thread. It must not outlive `call`.
class Fence {
 public:
  Fence(const Call& call, std::vector<std::string> folders);

  bool Holds(const std::string& url) const;
  void Check(const std::string& url) const;  // Code::kDenied unless it holds it.
  // `store`, checking each URL first. It must outlive neither.
  std::unique_ptr<storage::ObjectStore> Around(storage::ObjectStore& store) const;

 private:
  const Call& call_;
  std::vector<std::string> folders_;
};

}  // namespace tarn::rest
