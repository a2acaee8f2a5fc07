#include "maintenance/purge.h"

#include "maintenance/cleanup_fixture.h"

namespace tarn::maintenance {
namespace {

using iceberg::SnapshotEdit;
using testing::ElementsAre;
using testing::IsEmpty;

class Purges : public CleanupFixture {
 protected:
  iceberg::MetadataPtr Write(SnapshotEdit edit) {
    edit.set_properties = {{"write.metadata.previous-versions-max", "1"},
                           {"write.metadata.path", "s3://b/shared"}};
    edit.added_files.at(0).path.insert(0, "s3://b/data/");
    store.Put(edit.added_files.at(0).path, "rows");
    return Make(*catalog, {edit}).at(0);
  }
};

TEST_F(Purges, DeleteAllOfATablesHistoryAndNothingElse) {
  Write(Create("neighbour"));
  store.Put("s3://b/t/notes.txt", "not the table's");
  const std::set<std::string> others = store.Urls();
  Write(Create("t", "s3://b/t"));
  for (int i = 0; i < 3; ++i) Write(Append("t"));
  SnapshotEdit overwrite = Append("t");
  overwrite.remove_all_files = true;
  iceberg::Metadata table = *Write(overwrite);
  table.other_fields["statistics"] = R"([{"statistics-path":"s3://b/t/s.puffin"}])";
  store.Put("s3://b/t/s.puffin", "statistics");

  const Remains remains = Purge(lake(), table);
  EXPECT_THAT(remains.own.first, IsEmpty());
  EXPECT_THAT(remains.others.first, ElementsAre("s3://b/t/notes.txt"));
  EXPECT_EQ(store.Urls(), others);
}

TEST_F(Purges, GoOnPastWhatTheyCannotRead) {
  const std::string list = Write(Create("t"))->current_snapshot()->manifest_list;
  const iceberg::MetadataPtr table = Write(Append("t"));
  store.Put(list, "damaged");
  EXPECT_THAT(Purge(lake(), *table).own.first, ElementsAre(list));
  EXPECT_THAT(store.Urls(), ElementsAre(list));
}

TEST_F(Purges, TakeTheFilesOnTheDurableListToo) {
  CleanupFixture::Write();
  Overwrite();
  EXPECT_EQ(ExpireAll({.delete_delay = std::chrono::hours(1)}).data_files, 1);
  Purge(lake(), *Latest());
  EXPECT_THAT(store.Urls(), IsEmpty());
  EXPECT_THAT(upkeep().ListDoomed("", Instant::max(), 1), IsEmpty());
}

TEST_F(Purges, ReportAFileThatTheStoreStillLists) {
  const iceberg::MetadataPtr table = Write(Create("t", "s3://b/t"));
  struct Forgetful final : storage::ObjectStore {
    explicit Forgetful(ObjectStore& real) : real(real) {}
    storage::ObjectInfo Stat(const std::string& url) override { return real.Stat(url); }
    std::string Get(const std::string& url) override { return real.Get(url); }
    void ReadAt(const std::string& url, int64_t offset, std::span<char> into) override {
      real.ReadAt(url, offset, into);
    }
    void Put(const std::string&, std::string_view) override {}
    bool PutIfAbsent(const std::string&, std::string_view) override { return false; }
    std::unique_ptr<storage::Upload> StartUpload(const std::string&) override { return nullptr; }
    void Delete(const std::string& url) override {
      if (!url.ends_with(".json")) real.Delete(url);
    }
    void List(const std::string& url,
              const std::function<bool(const storage::ObjectInfo&)>& visit) override {
      real.List(url, visit);
    }
    ObjectStore& real;
  } forgetful(store);
  const catalog::Lake odd{{forgetful, clock, random, memory, 2}, *catalog, *jobs, vault};
  EXPECT_THAT(Purge(odd, *table).own.first, ElementsAre(table->file));
}

}  // namespace
}  // namespace tarn::maintenance
