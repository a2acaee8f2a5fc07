#pragma once

#include <string>
#include <vector>

namespace tarn::source {

// One thing that a mirror needs.
struct Prerequisite {
  std::string name;                   // A sentence that is true when it is met.
  std::vector<std::string> problems;  // Each with its remedy. Empty if it is met.
};

class Prerequisites {
 public:
  void Need(std::string name, bool met, std::string problem) {
    all_.push_back({std::move(name)});
    if (!met) all_.back().problems.push_back(std::move(problem));
  }
  void Add(Prerequisite prerequisite) { all_.push_back(std::move(prerequisite)); }

  const std::vector<Prerequisite>& all() const { return all_; }
  std::vector<std::string> problems() const {
    std::vector<std::string> problems;
    for (const Prerequisite& one : all_) {
      problems.insert(problems.end(), one.problems.begin(), one.problems.end());
    }
    return problems;
  }

 private:
  std::vector<Prerequisite> all_;
};

}  // namespace tarn::source
