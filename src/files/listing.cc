#include "files/listing.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace tarn::files {
namespace {

constexpr size_t kMaxKeptKeys = 50'000;
constexpr size_t kMaxRequestsAhead = 32;
constexpr size_t kObjectsBetweenLooks = 64;
// More alternatives than this are first looked for in one listing.
constexpr size_t kFewPrefixes = 100;
// A listing of many folders at once is serial, so a longer one is split by folder.
constexpr int kMaxFlatPages = 8;

}  // namespace

storage::Page Pages::Get(const Request& request, bool keep) {
  if (stop_.stop_requested()) throw Error(Code::kCancelled, "the statement was cancelled");
  {
    const std::scoped_lock lock(mutex_);
    if (const auto kept = kept_.find(request); kept != kept_.end()) return kept->second;
  }
  storage::Page page;
  try {
    page = request.whole ? storage::Page{.objects = {store_->Stat(request.page.prefix)}}
                         : store_->ListPage(request.page);
  } catch (const Error& error) {
    if (error.code() != Code::kNotFound || !request.whole) throw;
  }
  if (!keep) return page;
  const std::scoped_lock lock(mutex_);
  kept_keys_ += 1 + page.objects.size() + page.folders.size();
  if (kept_keys_ <= kMaxKeptKeys) kept_.emplace(request, page);
  return page;
}

Listing::Listing(Pages& pages, std::string base, const Glob& glob, Filter filter, bool keep_pages,
                 const std::string& after)
    : pages_(pages),
      base_(std::move(base)),
      glob_(glob),
      filter_(std::move(filter)),
      keep_pages_(keep_pages) {
  if (after.starts_with(base_)) {
    Resume(base_, after);
  } else if (after < base_) {
    Enter(base_, "", kFewPrefixes, steps_);
  }
}

Listing::Listing(Pages& pages, const Glob& glob, const std::vector<storage::ObjectInfo>& objects)
    : pages_(pages), glob_(glob) {
  steps_.emplace_back().objects.assign(objects.begin(), objects.end());
}

std::optional<storage::ObjectInfo> Listing::Next() {
  while (!steps_.empty()) {
    if (Step& step = steps_.front(); step.request) {
      RunAhead();
      Steps found;
      Take(step, step.page.get(), found);
      steps_.pop_front();
      steps_.splice(steps_.begin(), found);
    } else if (step.objects.empty()) {
      steps_.pop_front();
    } else {
      storage::ObjectInfo object = std::move(step.objects.front());
      step.objects.pop_front();
      if (++given_ % kObjectsBetweenLooks == 0) RunAhead();
      return object;
    }
  }
  return std::nullopt;
}

std::string_view Listing::Relative(const std::string& url) const {
  return std::string_view(url).substr(base_.size());
}

// Adds the requests for what starts with `prefix` and comes after `after`.
void Listing::Enter(const std::string& prefix, const std::string& after, size_t max_prefixes,
                    Steps& into) {
  if (!glob_.MayStartWith(Relative(prefix))) return;
  const auto expanded = glob_.Prefixes(Relative(prefix), max_prefixes);
  for (const auto& [text, whole] :
       expanded ? *expanded : std::vector<Glob::Prefix>{{glob_.CommonPrefix(Relative(prefix))}}) {
    const std::string url = base_ + text;
    const bool begun = !whole && after.starts_with(url);
    if (url <= after && !begun) continue;
    if (filter_ && !filter_(url)) {
      ++pruned_folders_;
      continue;
    }
    const bool flat = expanded && !filter_ && glob_.TakesAnyFolder(text);
    into.emplace_back().request = {{.prefix = url, .by_folder = !flat, .after = begun ? after : ""},
                                   whole};
  }
}

// A listing by folder leaves out the folder that holds `after`, so each level takes a request.
void Listing::Resume(const std::string& folder, const std::string& after) {
  const size_t slash = after.find('/', folder.size());
  if (slash == std::string::npos) return Enter(folder, after, kFewPrefixes, steps_);
  Resume(after.substr(0, slash + 1), after);
  if (!glob_.MayStartWith(Relative(folder))) return;
  steps_.emplace_back().request = {{.prefix = folder, .by_folder = true, .after = after}};
}

void Listing::Take(const Step& step, storage::Page page, Steps& into) {
  const std::string& after = step.request->page.after;
  listed_keys_ += std::ssize(page.objects) + std::ssize(page.folders);
  size_t taken = 0;
  auto folder = page.folders.begin();
  const auto enter_folders = [&](const std::string* before) {
    for (; folder != page.folders.end() && (before == nullptr || *folder < *before); ++folder) {
      // Continue() has entered the one that holds `after`.
      if (*folder <= after || !glob_.MayStartWith(Relative(*folder))) continue;
      Enter(*folder, "", kFewPrefixes, into);
      ++taken;
    }
  };
  for (const storage::ObjectInfo& object : page.objects) {
    enter_folders(&object.url);
    if (object.url <= after || !glob_.Matches(Relative(object.url))) continue;
    if (into.empty() || into.back().request) into.emplace_back();
    into.back().objects.push_back(object);
    ++taken;
  }
  enter_folders(nullptr);
  if (into.empty()) ++barren_pages_;
  if (page.next.empty()) return;
  Continue(step, page, 2 * taken >= page.objects.size() + page.folders.size(), into);
}

void Listing::Continue(const Step& step, const storage::Page& page, bool productive, Steps& into) {
  const storage::PageRequest& request = step.request->page;
  const std::string last = page.objects.empty() ? "" : page.objects.back().url;
  const bool at_object =
      last > request.after && (page.folders.empty() || page.folders.back() < last);
  if (at_object && !request.by_folder && (!productive || step.pages_before + 1 >= kMaxFlatPages)) {
    if (const size_t slash = last.find('/', request.prefix.size()); slash != std::string::npos) {
      Enter(last.substr(0, slash + 1), last, kFewPrefixes, into);
    }
    into.emplace_back().request = {{.prefix = request.prefix, .by_folder = true, .after = last}};
    return;
  }
  // A long list of alternatives, in a folder that holds much else.
  if (at_object && !productive && step.pages_before + 1 == kMaxFlatPages) {
    const auto all = glob_.Prefixes(Relative(request.prefix), Glob::kMaxNumbers);
    if (all && all->size() > 1) return Enter(request.prefix, last, Glob::kMaxNumbers, into);
  }
  Step& next = into.emplace_back();
  next.request = step.request;
  next.request->page.token = page.next;
  next.pages_before = step.pages_before + 1;
}

void Listing::RunAhead() {
  size_t room = std::min(kMaxRequestsAhead, 1 + (given_ / 2) + barren_pages_);
  for (auto step = steps_.begin(); step != steps_.end() && room > 0; ++step) {
    if (!step->request) continue;
    --room;
    if (step->page.valid()) continue;
    step->page = std::async(std::launch::async, &Pages::Get, &pages_, *step->request, keep_pages_);
  }
}

}  // namespace tarn::files
