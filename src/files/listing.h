#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "files/glob.h"
#include "storage/file_store.h"

namespace tarn::files {

// A store's listings as one statement sees them. Safe from any thread.
class Pages {
 public:
  struct Request {
    storage::PageRequest page;
    bool whole = false;  // `prefix` is an object's whole URL, so no listing is needed.

    auto operator<=>(const Request& other) const = default;
  };

  Pages(std::shared_ptr<storage::FileStore> store, std::stop_token stop)
      : store_(std::move(store)), stop_(std::move(stop)) {}

  storage::Page Get(const Request& request, bool keep);  // One that was kept costs no request.

 private:
  std::shared_ptr<storage::FileStore> store_;
  std::stop_token stop_;
  std::mutex mutex_;
  std::map<Request, storage::Page> kept_;
  size_t kept_keys_ = 0;
};

// The objects that match a pattern, in order, found as they are asked for. Requests run ahead in
// parallel, more of them as more is taken. For one thread at a time.
class Listing {
 public:
  // Whether any object whose URL starts with the argument may be wanted.
  using Filter = std::function<bool(const std::string& prefix)>;

  // `glob` is for what follows `base`. With no `filter`, many folders take one request. `pages` and
  // `glob` must outlive it. It starts past the URL `after`.
  Listing(Pages& pages, std::string base, const Glob& glob, Filter filter, bool keep_pages,
          const std::string& after = "");
  // Gives just `objects`, with no request.
  Listing(Pages& pages, const Glob& glob, const std::vector<storage::ObjectInfo>& objects);

  std::optional<storage::ObjectInfo> Next();

  int64_t listed_keys() const { return listed_keys_; }
  int64_t pruned_folders() const { return pruned_folders_; }

 private:
  // Objects that are known, or else a request for more.
  struct Step {
    std::deque<storage::ObjectInfo> objects;
    std::optional<Pages::Request> request;
    int pages_before = 0;
    std::future<storage::Page> page;
  };
  using Steps = std::list<Step>;

  std::string_view Relative(const std::string& url) const;
  void Enter(const std::string& prefix, const std::string& after, size_t max_prefixes, Steps& into);
  void Resume(const std::string& folder, const std::string& after);
  void Take(const Step& step, storage::Page page, Steps& into);
  void Continue(const Step& step, const storage::Page& page, bool productive, Steps& into);
  void RunAhead();

  Pages& pages_;
  std::string base_;
  const Glob& glob_;
  Filter filter_;
  bool keep_pages_ = false;
  int64_t listed_keys_ = 0;
  int64_t pruned_folders_ = 0;
  size_t given_ = 0;
  size_t barren_pages_ = 0;
  Steps steps_;
};

}  // namespace tarn::files
