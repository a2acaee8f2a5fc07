#include "source/postgres/describe.h"

#include <algorithm>

#include "source/postgres/fingerprint.h"

namespace tarn::source::postgres {
namespace {

using Names = std::set<std::string>;

// The columns of the unique key that the table would have as its replica identity.
Names KeyOf(const ClassRow& table) {
  Names key;
  for (const AttributeRow& attribute : table.attributes) {
    if (table.replica_identity == 'i' ? attribute.identity : attribute.primary) {
      key.insert(attribute.name);
    }
  }
  return key;
}

class Describer {
 public:
  Describer(const CatalogImage& image, const TypeOptions& options, const ClassRow& root)
      : image_(image), options_(options), root_(root) {}

  std::shared_ptr<Relation> Describe() {
    relation_->id = root_.id;
    relation_->schema = root_.schema;
    relation_->table = root_.name;
    relation_->name = QualifiedName(root_.schema, root_.name);
    relation_->check_text = image_.unchecked_text;
    FindLeaves(root_);
    const Names key = ChooseKey();
    excluded_ = options_.excluded.Of(root_.schema, root_.name);
    for (const AttributeRow& attribute : root_.attributes) AddColumn(attribute, key);
    if (relation_->columns.empty()) Refuse("it has no columns");
    image_.borrowed.empty() ? ChooseMembers() : CheckBorrowed();
    for (const ClassRow* leaf : leaves_) CheckLeaf(*leaf);
    CheckReadable();
    relation_->fingerprint = Fingerprint(image_, *relation_);
    return relation_;
  }

 private:
  void Refuse(const std::string& problem) {
    if (relation_->problem.empty()) relation_->problem = problem;
  }

  std::string Subject(const ClassRow& table) const {
    return table.id == root_.id ? "it" : "its partition " + QualifiedName(table.schema, table.name);
  }

  void FindLeaves(const ClassRow& table) {
    if (table.kind != 'p') {
      leaves_.push_back(&table);
      relation_->leaves.push_back({table.id, table.sql_name(), table.file});
      for (const AttributeRow& attribute : table.attributes) {
        if (attribute.missing.empty()) continue;
        relation_->missing[table.id][attribute.name] = attribute.missing;
      }
    }
    for (const Oid partition : table.partitions) FindLeaves(image_.classes.at(partition));
  }

  // Empty if rows are told apart by all their columns.
  Names ChooseKey() {
    Names key = KeyOf(root_);
    const ClassRow* unfit = nullptr;
    for (const ClassRow* leaf : leaves_) {
      const bool keyed = leaf->replica_identity != 'n' && !key.empty() && KeyOf(*leaf) == key;
      if (!keyed && leaf->replica_identity != 'f') unfit = leaf;
    }
    if (unfit != nullptr) {
      Refuse(
          Format("{} has no replica identity{}, so publishing it would make the application's own "
                 "updates and deletes fail; {}, or run ALTER TABLE {} REPLICA IDENTITY FULL",
                 Subject(*unfit), unfit == &root_ ? "" : " that holds for the whole table",
                 key.empty() ? "give the table a primary key that is not deferrable"
                             : "set REPLICA IDENTITY DEFAULT",
                 unfit->sql_name()));
    }
    relation_->unique_key = !key.empty();
    return key;
  }

  bool AnyLeafSendsWholeRows() const {
    return std::ranges::any_of(leaves_, [](auto* leaf) { return leaf->replica_identity == 'f'; });
  }

  void LeaveOutGenerated(const AttributeRow& attribute, const Names& key) {
    relation_->notices.push_back(Format(
        "column {} is left out, because this server does not replicate such a generated column",
        attribute.name));
    if (key.contains(attribute.name) || (image_.version >= 180000 && AnyLeafSendsWholeRows())) {
      Refuse(Format(
          "its replica identity includes the generated column {}, which this server does not "
          "replicate; use REPLICA IDENTITY USING INDEX with a unique index on other columns",
          attribute.name));
    }
  }

  void Exclude(const AttributeRow& attribute, const Names& key) {
    relation_->excluded.insert(attribute.name);
    relation_->skipped.push_back(
        {attribute.number, attribute.name, attribute.type, attribute.modifier});
    if (!key.contains(attribute.name)) return;
    Refuse(Format("its column {} is excluded, but is part of its key, which changes go by",
                  attribute.name));
  }

  void AddColumn(const AttributeRow& attribute, const Names& key) {
    const bool sends_generated =
        root_.listed.empty() ? image_.sends_generated : root_.listed.contains(attribute.number);
    if (attribute.generated == 'v' || (attribute.generated == 's' && !sends_generated)) {
      if (excluded_.contains(attribute.name)) relation_->excluded.insert(attribute.name);
      return LeaveOutGenerated(attribute, key);
    }
    if (excluded_.contains(attribute.name)) return Exclude(attribute, key);
    std::optional<table::Type> wanted;
    const auto found = options_.column_types.find(relation_->name + '.' + attribute.name);
    if (found != options_.column_types.end()) wanted = found->second;
    ValueType value;
    try {
      value = image_.types->Resolve(attribute.type, attribute.modifier, options_, wanted);
    } catch (const Error& error) {
      Refuse(Format("column_types names its column {}, but {}", attribute.name, error.what()));
    }
    if (value.guessed) {
      relation_->notices.push_back(
          Format("column {} is a numeric with no precision, and is stored as {} (see numeric_as)",
                 attribute.name, table::ToString(value.stored)));
    }
    relation_->columns.push_back(
        {attribute.name, value.ColumnType(), key.empty() || key.contains(attribute.name)});
    relation_->attributes.push_back(
        {attribute.number, attribute.type, attribute.modifier, attribute.type_name, value});
  }

  // Listing a partitioned table publishes its future partitions too. That is safe only where they
  // will inherit a replica identity: its primary key. Each partition is listed as well, so that it
  // stays published while detached, and cannot be made unlogged.
  void ChooseMembers() {
    const bool inherited =
        image_.version >= 130000 && std::ranges::any_of(root_.attributes, &AttributeRow::primary);
    relation_->published = true;
    std::vector<const ClassRow*> members = leaves_;
    if (inherited) members.push_back(&root_);
    for (const ClassRow* member : members) {
      relation_->members[member->id] = member->sql_name();
      if (member->membership != 0) continue;
      relation_->published = false;
      if (member->owned) continue;
      Refuse(Format(
          "{0} can be published only by its owner; make {1} a member of the owner's role, or run "
          "ALTER TABLE {2} OWNER TO {1}, or have the owner make a publication and name it with "
          "--set publication=NAME",
          Subject(*member), QuoteName(image_.user), member->sql_name()));
    }
  }

  void CheckBorrowed() {
    relation_->published = true;
    if (root_.membership != 0) relation_->members[root_.id] = root_.sql_name();
    const std::string publication = QuoteName(image_.borrowed);
    for (const ClassRow* leaf : leaves_) {
      relation_->members[leaf->id] = leaf->sql_name();
      const bool lacks_columns =
          !leaf->listed.empty() && std::ranges::any_of(leaf->attributes, [&](const auto& column) {
            return !leaf->listed.contains(column.number) && column.generated == 0 &&
                   !excluded_.contains(column.name);
          });
      if (leaf->membership == 0) {
        relation_->published = false;
        Refuse(
            Format("{0} is not in publication {1}; run BEGIN; LOCK TABLE {2} IN SHARE MODE; "
                   "ALTER PUBLICATION {1} ADD TABLE {2}; COMMIT",
                   Subject(*leaf), publication, leaf->sql_name()));
      } else if (leaf->filtered) {
        Refuse(Format("publication {} has a row filter for {}; publish all its rows", publication,
                      Subject(*leaf)));
      } else if (lacks_columns) {
        Refuse(Format("publication {} leaves out columns of {}; name them in exclude_columns",
                      publication, Subject(*leaf)));
      }
    }
  }

  void CheckLeaf(const ClassRow& leaf) {
    const std::string user = QuoteName(image_.user);
    if (leaf.kind == 'f') {
      Refuse(Format("{} is a foreign table, whose changes are not in the log; detach it",
                    Subject(leaf)));
    } else if (!leaf.logged) {
      Refuse(
          Format("{} is unlogged, so its changes are not in the log; run ALTER TABLE {} SET LOGGED",
                 Subject(leaf), leaf.sql_name()));
    } else if (leaf.row_security) {
      Refuse(
          Format("{} has row security, which would hide rows from the copy; run ALTER ROLE {} "
                 "BYPASSRLS",
                 Subject(leaf), user));
    }
  }

  // Said beside any other problem, since a user who cannot read a table seldom owns it either.
  void CheckReadable() {
    const auto found = std::ranges::find(leaves_, false, &ClassRow::readable);
    if (found == leaves_.end()) return;
    const ClassRow& leaf = **found;
    relation_->problem.insert(
        0, Format("{0} cannot be read, for want of a privilege; run GRANT USAGE ON SCHEMA {1} TO "
                  "{2}; GRANT SELECT ON {3} TO {2}{4}",
                  Subject(leaf), QuoteName(leaf.schema), QuoteName(image_.user), leaf.sql_name(),
                  relation_->problem.empty() ? "" : ". Also, "));
  }

  const CatalogImage& image_;
  const TypeOptions& options_;
  const ClassRow& root_;
  std::vector<const ClassRow*> leaves_;
  Names excluded_;
  std::shared_ptr<Relation> relation_ = std::make_shared<Relation>();
};

}  // namespace

TableInfoPtr DescribeAgain(CatalogImage image, const TypeOptions& options, const Relation& known) {
  if (std::ranges::count(image.chosen, known.id) == 0) return nullptr;
  ClassRow& row = image.classes.at(known.id);
  row.schema = known.schema;
  row.name = known.table;
  return Describer(image, options, row).Describe();
}

std::vector<TableInfoPtr> DescribeTables(const CatalogImage& image, const TypeOptions& options) {
  std::map<std::string, TableInfoPtr> by_name;
  for (const Oid id : image.chosen) {
    const TableInfoPtr table = Describer(image, options, image.classes.at(id)).Describe();
    by_name[table->name] = table;
  }
  std::vector<TableInfoPtr> tables;
  tables.reserve(by_name.size());
  for (const auto& [name, table] : by_name) tables.push_back(table);
  return tables;
}

}  // namespace tarn::source::postgres
