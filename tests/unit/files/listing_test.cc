#include "files/listing.h"

#include <gtest/gtest.h>

#include <atomic>
#include <set>

#include "base/random.h"
#include "support/errors.h"

namespace tarn::files {
namespace {

using storage::ObjectInfo;
using Text = const std::string&;

// Lists as S3 does, or with `ignores_after` as Azure does.
class KeyStore final : public storage::FileStore {
 public:
  storage::Page ListPage(const storage::PageRequest& request) override {
    ++requests;
    storage::Page page;
    const std::string after = !request.token.empty() ? request.token
                              : ignores_after        ? ""
                                                     : request.after;
    std::string last;
    for (auto key = keys.lower_bound(std::max(request.prefix, after));
         key != keys.end() && key->starts_with(request.prefix); ++key) {
      const size_t slash =
          request.by_folder ? key->find('/', request.prefix.size()) : std::string::npos;
      const std::string entry = key->substr(0, slash == std::string::npos ? slash : slash + 1);
      if (entry <= after || entry == last) continue;
      if (page.objects.size() + page.folders.size() == page_keys) {
        page.next = last;
        break;
      }
      last = entry;
      slash == std::string::npos ? page.objects.push_back({entry}) : page.folders.push_back(entry);
    }
    return page;
  }

  ObjectInfo Stat(Text url) override {
    ++requests;
    if (!keys.contains(url)) throw Error(Code::kNotFound, "absent");
    return {url};
  }

  std::set<std::string> keys;
  size_t page_keys = 1000;
  bool ignores_after = false;
  std::atomic<int> requests = 0;

 private:
  [[noreturn]] static void Unused() { throw Error(Code::kInternal, "a listing needs only keys"); }
  std::string Get(Text) override { Unused(); }
  void ReadAt(Text, int64_t, std::span<char>) override { Unused(); }
  void Put(Text, std::string_view) override { Unused(); }
  bool PutIfAbsent(Text, std::string_view) override { Unused(); }
  std::unique_ptr<storage::Upload> StartUpload(Text) override { Unused(); }
  void Delete(Text) override { Unused(); }
  void List(Text, const std::function<bool(const ObjectInfo&)>&) override { Unused(); }
  void ReadVersion(const ObjectInfo&, int64_t, std::span<char>) override { Unused(); }
  std::unique_ptr<storage::Upload> StartNewUpload(Text) override { Unused(); }
  std::string Origin(Text) override { Unused(); }
};

std::vector<std::string> List(const std::shared_ptr<KeyStore>& store, const Glob& glob,
                              Listing::Filter filter = {}, size_t limit = SIZE_MAX) {
  Pages pages(store, {});
  Listing listing(pages, "b/", glob, std::move(filter), false);
  std::vector<std::string> urls;
  for (std::optional<ObjectInfo> object; urls.size() < limit && (object = listing.Next());)
    urls.push_back(object->url);
  return urls;
}

TEST(Glob, MatchesAsClickHouseDoes) {
  const std::vector<std::tuple<const char*, const char*, bool>> cases = {
      {"*.csv", "a.csv", true}, {"*.csv", "d/a.csv", false}, {"**.csv", "d/e/a.csv", true},
      {"d/**/a", "d/a", true},  {"d/**/a", "d/e/f/a", true}, {"d/**/a", "d/ea", false},
      {"a?c", "a한c", true},    {"a??c", "a한c", false},     {"a?c", "a/c", false},
      {"{a,ab}c", "abc", true}, {"{a*,b}c", "bxc", false},   {"x{,.{1..2}}", "x.2", true},
      {"{01..10}", "07", true}, {"{01..10}", "7", false},    {"{10..8}", "9", true},
      {"{8..10}", "09", false}, {"[ab]", "[ab]", true},      {"[ab]", "a", false},
      {"{a}{", "{a}{", true},   {"{a,}{b,}", "", true},      {"{a?,ab}", "ac", true}};
  for (const auto& [pattern, key, matches] : cases)
    EXPECT_EQ(Glob(pattern).Matches(key), matches) << pattern << " " << key;
  EXPECT_THAT([] { Glob("{0..9999999999999999999}"); },
              test::ThrowsError(Code::kInvalid, "too wide"));
}

TEST(Listing, GivesEachMatchOnceAndInOrder) {
  const std::vector<std::string> names = {"a", "b", "ab", "1", "2", "10", "/", "/", ".", "한"};
  const std::vector<std::string> parts = {"a",  "1", "/",         "/",      "*",       "*",
                                          "**", "?", "{a,ab,b/}", "{1..2}", "{1..150}"};
  for (uint64_t seed = 1; seed <= 300; ++seed) {
    Random random(seed);
    const auto draw = [&](const std::vector<std::string>& from) {
      std::string text;
      for (uint64_t n = 1 + (random.Next() % 5); n > 0; --n)
        text += from[random.Next() % from.size()];
      return text;
    };
    const auto store = std::make_shared<KeyStore>();
    store->page_keys = 1 + (random.Next() % 6);
    store->ignores_after = seed % 3 == 0;
    for (int i = 0; i < 150; ++i)
      store->keys.insert("b/" + draw(names) + (seed % 2 == 0 ? "1" : "a"));
    const std::string pattern = draw(parts);
    if (pattern.find("{1..150}") != pattern.rfind("{1..150}")) continue;
    const Glob glob(pattern);
    std::vector<std::string> expected;
    for (const std::string& key : store->keys) {
      if (glob.Matches(key.substr(2))) expected.push_back(key);
    }
    ASSERT_EQ(List(store, glob), expected) << "seed " << seed << ": " << pattern;
    ASSERT_EQ(List(store, glob, [](Text /*prefix*/) { return true; }), expected) << "seed " << seed;
  }
}

TEST(Listing, ListsNoFurtherThanItIsRead) {
  const auto store = std::make_shared<KeyStore>();
  for (int i = 0; i < 20'000; ++i) store->keys.insert(Format("b/{:02}/{:05}", i / 500, i));
  EXPECT_EQ(List(store, Glob("**"), {}, 10).size(), 10);
  EXPECT_EQ(store->requests.exchange(0), 1);
  EXPECT_EQ(List(store, Glob("*/*")).size(), 20'000);
  EXPECT_LE(store->requests, 8 + 2 + 24);  // Some pages of everything, and then folder by folder.
}

}  // namespace
}  // namespace tarn::files
