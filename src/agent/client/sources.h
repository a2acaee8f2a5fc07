#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace tarn::agent {

using Sources = std::map<std::string, std::string>;  // URLs, by name.

// Lines of `name = URL`. An error gives the line's number, and nothing of a URL.
Sources ParseSources(std::string_view text);

// The file of an agent's sources, which may be edited while it runs. Safe from any thread.
class SourcesFile {
 public:
  explicit SourcesFile(std::filesystem::path path);  // Throws if it is not in order.

  // Reads it again. If it is not in order, this says why, and its last good sources stay.
  std::string Refresh();
  Sources all() const;
  std::string UrlOf(const std::string& name) const;  // Code::kInvalid if it has none.

 private:
  Sources Read() const;

  const std::filesystem::path path_;
  mutable std::mutex mutex_;
  Sources sources_;
};

}  // namespace tarn::agent
