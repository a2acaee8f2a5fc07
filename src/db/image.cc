#include "db/image.h"

#include <sqlite3.h>

#include <array>
#include <memory>
#include <vector>

#include "db/sqlite_error.h"

namespace tarn::db {
namespace {

constexpr int kBusyTimeoutMs = 10'000;

using Freed = std::unique_ptr<void, decltype(&sqlite3_free)>;
using Object = std::array<std::string, 3>;  // Its kind, its name, and the statement that makes it.

int AddObject(void* objects, int /*count*/, char** values, char** /*names*/) {
  static_cast<std::vector<Object>*>(objects)->push_back({values[0], values[1], values[2]});
  return SQLITE_OK;
}

}  // namespace

std::string Image(const std::filesystem::path& path, const std::set<std::string>& emptied) {
  sqlite3* handle = nullptr;
  // Without SQLITE_OPEN_CREATE, attaching a file that is gone fails.
  const int opened = sqlite3_open_v2(":memory:", &handle, SQLITE_OPEN_READWRITE, nullptr);
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> owner(handle, &sqlite3_close);
  if (opened != SQLITE_OK) throw LastError(handle, path);
  sqlite3_busy_timeout(handle, kBusyTimeoutMs);
  std::vector<Object> objects;
  const auto run = [&](const char* form, const std::string& argument) {
    const Freed sql(sqlite3_mprintf(form, argument.c_str(), argument.c_str()), &sqlite3_free);
    if (sqlite3_exec(handle, static_cast<const char*>(sql.get()), AddObject, &objects, nullptr) !=
        SQLITE_OK) {
      throw LastError(handle, path);
    }
  };
  run("PRAGMA foreign_keys = OFF; ATTACH %Q AS lake; BEGIN; "
      "SELECT type, name, sql FROM lake.sqlite_schema WHERE sql IS NOT NULL "
      "ORDER BY type <> 'table', name = 'sqlite_sequence'",
      path.native());
  for (const auto& [kind, name, sql] : std::vector(objects)) {
    if (name.starts_with("sqlite_stat")) continue;
    name == "sqlite_sequence" ? run("DELETE FROM main.%w", name) : run("%s", sql);
    if (kind != "table" || emptied.contains(name)) continue;
    run(R"(INSERT INTO main."%w" SELECT * FROM lake."%w")", name);
  }
  run("COMMIT", "");
  sqlite3_int64 size = 0;
  const Freed bytes(sqlite3_serialize(handle, "main", &size, 0), &sqlite3_free);
  if (!bytes) throw LastError(handle, path);
  return {static_cast<const char*>(bytes.get()), static_cast<size_t>(size)};
}

}  // namespace tarn::db
