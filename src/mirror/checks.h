#pragma once

#include <string>
#include <vector>

#include "catalog/lake.h"
#include "mirror/definition.h"
#include "mirror/mirror.h"

// Whether a definition fits its source and its lake. Each problem comes with its remedy.
namespace tarn::mirror {

inline constexpr const char* kConnects = "Tarn can connect and log in";

void CheckPatterns(const Definition& definition, const std::vector<source::TableInfoPtr>& tables,
                   CheckReport& report);

// Of what `wanted` says of columns and `stored` did not. A mistyped exclusion would let one
// through.
std::vector<std::string> CheckColumns(const Options& wanted, const Options& stored,
                                      const std::vector<source::TableInfoPtr>& tables);

// Why the lake cannot take the table. Empty if it can.
std::string LakeProblem(const catalog::Lake& lake, const std::string& mirror,
                        const Definition& definition, const source::TableInfo& info);

// Of a new mirror's source, and then of that and the lake too.
CheckReport Judge(const source::Inspection& inspection, const Definition& definition);
CheckReport Judge(const source::Inspection& inspection, const Definition& definition,
                  const catalog::Lake& lake, const std::string& mirror);

}  // namespace tarn::mirror
