#pragma once

#include <memory>
#include <string>

#include "catalog/lake.h"
#include "mirror/definition.h"

namespace tarn::mirror {

// What statements ask of a mirror's source, directly or through its agent.
class SourceLink {
 public:
  struct Label {
    std::string display;  // These are as in source::Connector.
    std::string database;
    std::string default_schema;
  };

  virtual ~SourceLink() = default;

  virtual Label label() const = 0;
  // Tables that come through an agent have only the fields of source::TableInfo itself.
  virtual source::Inspection Inspect(const Definition& definition) const = 0;
  virtual void DropLog(const Definition& definition) const = 0;
};

std::unique_ptr<SourceLink> LinkTo(const std::string& url);
// Code::kUnavailable if the agent is away, and Code::kInvalid if it has no such source.
std::unique_ptr<SourceLink> LinkThrough(const catalog::Lake& lake, const std::string& agent,
                                        const std::string& source);
std::unique_ptr<SourceLink> LinkOf(const catalog::Lake& lake, const state::Job& job);

}  // namespace tarn::mirror
