#include "mirror/source_link.h"

#include <arrow/memory_pool.h>

#include <utility>

#include "base/error.h"
#include "mirror/agents/errands.h"
#include "mirror/agents/registry.h"
#include "mirror/records.h"

namespace tarn::mirror {
namespace {

class DirectLink final : public SourceLink {
 public:
  explicit DirectLink(const std::string& url) : connector_(source::MakeConnector(url)) {}

  Label label() const override {
    return {connector_->Display(), connector_->database(), connector_->default_schema()};
  }
  source::Inspection Inspect(const Definition& definition) const override {
    return connector_->Inspect(definition.Select());
  }
  void DropLog(const Definition& definition) const override {
    connector_->Connect(definition.log_name, {}, arrow::default_memory_pool(), {})->DropLog();
  }

 private:
  std::unique_ptr<source::Connector> connector_;
};

class AgentLink final : public SourceLink {
 public:
  AgentLink(const catalog::Lake& lake, Label label) : lake_(lake), label_(std::move(label)) {}

  Label label() const override { return label_; }
  source::Inspection Inspect(const Definition& definition) const override {
    return agents::Ask(lake_, agents::Errand::Kind::kInspect, definition);
  }
  void DropLog(const Definition& definition) const override {
    agents::Ask(lake_, agents::Errand::Kind::kDropLog, definition);
  }

 private:
  const catalog::Lake& lake_;
  Label label_;
};

}  // namespace

std::unique_ptr<SourceLink> LinkTo(const std::string& url) {
  return std::make_unique<DirectLink>(url);
}

std::unique_ptr<SourceLink> LinkThrough(const catalog::Lake& lake, const std::string& agent,
                                        const std::string& source) {
  agents::NeedPresent(lake, agent);
  const agents::Report report = agents::Describe(lake, agent).report;
  if (const auto found = report.sources.find(source); found != report.sources.end()) {
    return std::make_unique<AgentLink>(lake, found->second);
  }
  std::string others;
  for (const auto& [name, label] : report.sources) others += (others.empty() ? "" : ", ") + name;
  throw Error(Code::kInvalid, "the agent {} has no source {}; its sources file has {}", agent,
              source, others.empty() ? "none" : others);
}

std::unique_ptr<SourceLink> LinkOf(const catalog::Lake& lake, const state::Job& job) {
  const auto definition = Decode<Definition>(job.definition);
  if (definition.agent.empty()) return LinkTo(lake.vault.Unseal(job.secret));
  return LinkThrough(lake, definition.agent, definition.agent_source);
}

}  // namespace tarn::mirror
