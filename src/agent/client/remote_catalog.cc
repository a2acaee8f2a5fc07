#include <map>
#include <mutex>

#include "agent/client/remote_lake.h"
#include "iceberg/rest_json.h"
#include "mirror/records.h"

namespace tarn::agent {
namespace {

using iceberg::MetadataPtr;

// Enough of another's table for the mirror to see that it is not its own.
MetadataPtr ForeignTable(const std::string& owner) {
  iceberg::Metadata table{.schemas = {{}}, .specs = {{}}};
  if (!owner.empty()) table.properties[mirror::kOwnerProperty] = owner;
  return std::make_shared<iceberg::Metadata>(std::move(table));
}

Message Describe(RunLink& link, const TableName& table, const char* aspect, bool is_new = false) {
  return link.Call("describe", {{{"table", ToJson(table)}, {"aspect", aspect}, {"new", is_new}}});
}

// Unlike other views, it is of no one instant. A mirror asks it only about databases' tables.
class RemoteView final : public catalog::View {
 public:
  RemoteView(RunLink& link, catalog::Catalog& catalog) : link_(link), catalog_(catalog) {}

  MetadataPtr Load(const TableName& table) const override { return catalog_.Load(table); }

  std::optional<catalog::OtherTable> FindOther(const TableName& table) const override {
    const std::string description = Describe(link_, table, "format").Text("other");
    if (description.empty()) return std::nullopt;
    return catalog::OtherTable{.description = description};
  }

  std::vector<std::string> ListNamespaces() const override { NotForAgents("list the catalog"); }
  std::vector<std::string> ListTables(const std::string& /*space*/) const override {
    NotForAgents("list the catalog");
  }

 private:
  RunLink& link_;
  catalog::Catalog& catalog_;
};

class RemoteCatalog final : public catalog::Catalog {
 public:
  explicit RemoteCatalog(RunLink& link) : link_(link) {}

  std::vector<MetadataPtr> LoadAll(const std::vector<TableName>& tables) override {
    std::vector<MetadataPtr> known;
    Json asked = Json::array();
    for (const TableName& table : tables) {
      const std::scoped_lock lock(mutex_);
      const MetadataPtr& version = known.emplace_back(latest_[table]);
      asked.emplace_back(ToJson(table))["known"] = version ? version->file : "";
    }
    return TakeTables(link_.Call("load", {{{"tables", asked}}}), tables, std::move(known));
  }

  // The server checks the lease as it swaps, so `precondition` would only cost a round trip.
  catalog::CommitResult Commit(const std::vector<iceberg::TableCommit>& commits,
                               const catalog::Precondition& /*precondition*/) override {
    std::vector<TableName> names;
    Json asked = Json::array();
    for (const iceberg::TableCommit& commit : commits) {
      names.push_back(commit.table);
      asked.emplace_back(ToJson(commit.table))["commit"] = iceberg::CommitRequestJson(commit);
    }
    Message reply;
    try {
      reply = link_.Call("commit", {{{"tables", asked}}});
    } catch (const Unanswered& error) {
      return {.cause = error.what()};
    }
    if (reply.Text("outcome") == "lost") return {.outcome = catalog::Outcome::kLost};
    catalog::CommitResult result{.cause = reply.Text("cause"),
                                 .offered_uuid = reply.Text("offered_uuid")};
    for (const Json& file : reply.At("offered_files"))
      result.offered_files.push_back(json::TextOf(file));
    try {
      if (reply.Text("outcome") != "won") return result;
      return {catalog::Outcome::kWon,
              TakeTables(reply, names, std::vector<MetadataPtr>(names.size()))};
    } catch (const Error& error) {
      return {.cause = error.what()};
    }
  }

  catalog::Site Place(const TableName& table, const iceberg::Metadata& draft) override {
    const Message reply =
        link_.Call("place", {{{"table", ToJson(table)}, {"location", draft.location}},
                             iceberg::CreateRequestJson(table.name, draft, true)});
    return {reply.Text("location"), reply.At("created") == true ? Load(table) : nullptr};
  }

  TableName Spell(const TableName& table) override {
    return ToTableName(Remembered(table, "spelling", false));
  }

  std::string CommitGroup(const TableName& table, bool is_new) override {
    if (table.space.find('.') == std::string::npos) return "";  // So it is in no database.
    return json::TextAt(Remembered(table, "group", is_new), "group");
  }

  std::shared_ptr<const catalog::View> CurrentView() override {
    return std::make_shared<RemoteView>(link_, *this);
  }

  // The server makes it when it renames a table into it.
  bool CreateNamespace(const std::string& /*space*/,
                       const iceberg::Properties& /*properties*/) override {
    return false;
  }

  void RenameTable(const TableName& from, const TableName& to) override {
    link_.Call("rename", {{{"from", ToJson(from)}, {"to", ToJson(to)}}});
  }

  std::optional<std::string> DropTable(const TableName& table) override {
    return link_.Call("drop-alias", {{{"table", ToJson(table)}}}).Text("file");
  }

  iceberg::Properties NamespaceProperties(const std::string& /*space*/) override {
    NotForAgents("read a namespace");
  }
  bool DropNamespace(const std::string& /*space*/) override { NotForAgents("drop a namespace"); }
  MetadataPtr RegisterTable(const TableName& /*table*/, const std::string& /*file*/) override {
    NotForAgents("register a table");
  }

 private:
  // Where the reply has no bytes for a table, the one in `tables` is still the latest.
  std::vector<MetadataPtr> TakeTables(const Message& reply, const std::vector<TableName>& names,
                                      std::vector<MetadataPtr> tables) {
    if (reply.At("tables").size() != names.size()) {
      throw Error(Code::kUnavailable, "{} sent a reply that lacks a table", link_.url());
    }
    std::string_view bytes = reply.bytes;
    for (size_t i = 0; const Json& head : reply.At("tables")) {
      MetadataPtr& table = tables[i];
      if (head.is_null()) table = nullptr;
      if (head.contains("foreign")) table = ForeignTable(json::TextAt(head, "foreign"));
      if (head.contains("bytes")) {
        const std::string_view text = bytes.substr(0, json::IntegerAt(head, "bytes"));
        bytes.remove_prefix(text.size());
        table = std::make_shared<iceberg::Metadata>(
            iceberg::ParseMetadata(text, json::TextAt(head, "file")));
      }
      const std::scoped_lock lock(mutex_);
      latest_[names[i++]] = table;
    }
    return tables;
  }

  Json Remembered(const TableName& table, const char* aspect, bool is_new) {
    const std::scoped_lock lock(aspects_mutex_);
    Json& answer = aspects_[{table, Format("{} {}", aspect, is_new)}];
    if (answer.is_null()) answer = Describe(link_, table, aspect, is_new).head;
    return answer;
  }

  RunLink& link_;
  std::mutex mutex_;
  std::map<TableName, MetadataPtr> latest_;
  std::mutex aspects_mutex_;
  std::map<std::pair<TableName, std::string>, Json> aspects_;
};

}  // namespace

std::unique_ptr<catalog::Catalog> OpenRemoteCatalog(RunLink& link) {
  return std::make_unique<RemoteCatalog>(link);
}

}  // namespace tarn::agent
