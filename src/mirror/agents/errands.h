#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"
#include "catalog/lake.h"
#include "mirror/definition.h"

// Any process of the lake can have an agent do something at a source. The errand waits among the
// requests of the agent's job, and the server stores the answer among that job's entries.
namespace tarn::mirror::agents {

struct Errand {
  enum class Kind : uint8_t { kInspect, kDropLog };

  std::string id;
  Kind kind = Kind::kInspect;
  Definition definition;
  Instant deadline;  // Its asker may be gone, so it must not start after this.
};

inline constexpr const char* kAnswerPrefix = "answer/";  // Then the errand's id.

std::string Encode(const Errand& errand);
Errand DecodeErrand(std::string_view text);
std::string EncodeAnswer(const source::Inspection& inspection);
std::string EncodeAnswer(const Error& error);
source::Inspection DecodeAnswer(std::string_view text);  // Throws the agent's error.

// Waits for the agent of `definition` to answer. Code::kUnavailable if it does not.
source::Inspection Ask(const catalog::Lake& lake, Errand::Kind kind, const Definition& definition);

// For errors that cross the network. An unknown name is Code::kInternal.
std::string_view NameOf(Code code);
Code CodeNamed(std::string_view name);

}  // namespace tarn::mirror::agents
