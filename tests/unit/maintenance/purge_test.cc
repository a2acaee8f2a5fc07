#include "maintenance/purge.h"

#include "catalog/catalog_fixture.h"

namespace tarn::maintenance {
namespace {

using iceberg::SnapshotEdit;
using testing::ElementsAre;
using testing::IsEmpty;

class Purges : public catalog::CatalogFixture {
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

  EXPECT_THAT(Purge(env, table), IsEmpty());
  EXPECT_EQ(store.Urls(), others);
}

TEST_F(Purges, GoOnPastWhatTheyCannotRead) {
  const std::string list = Write(Create("t"))->current_snapshot()->manifest_list;
  const iceberg::MetadataPtr table = Write(Append("t"));
  store.Put(list, "damaged");
  EXPECT_THAT(Purge(env, *table), ElementsAre(list));
  EXPECT_THAT(store.Urls(), ElementsAre(list));
}

}  // namespace
}  // namespace tarn::maintenance
