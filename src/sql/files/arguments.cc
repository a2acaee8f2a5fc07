#include "sql/files/arguments.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/error.h"
#include "base/redact.h"
#include "base/text.h"
#include "files/options.h"
#include "sql/text.h"
#include "storage/url.h"

namespace tarn::sql {
namespace {

using Strings = std::vector<std::string>;

constexpr std::string_view kAzure = "azureblobstorage";

// Others of ClickHouse's count too, so that they are refused by name and not taken for keys.
bool IsFormat(const std::string& text) {
  constexpr auto kOthers = std::to_array<std::string_view>(
      {"native", "values", "lineasstring", "rawblob", "one", "tskv", "regexp", "msgpack", "npy"});
  constexpr auto kFamilies =
      std::to_array<std::string_view>({"JSON", "CSV", "TSV", "TabSeparated", "RowBinary",
                                       "CustomSeparated", "Arrow", "Parquet", "Protobuf", "Avro"});
  const bool word = std::ranges::all_of(text, [](unsigned char c) { return std::isalpha(c) != 0; });
  files::Options ignored;
  return files::SetFormat(text, ignored) || std::ranges::count(kOthers, ToLower(text)) > 0 ||
         (word && std::ranges::any_of(
                      kFamilies, [&](std::string_view name) { return text.starts_with(name); }));
}

bool IsNoSign(const std::string& text) { return ToLower(text) == "nosign"; }

// `auto` is a format too, so this is only for a place where a structure may stand alone.
bool IsStructure(const std::string& text) { return text.find(' ') != std::string::npos; }

[[noreturn]] void Refuse(const std::string& function, std::string_view problem,
                         const Strings& collections) {
  const char* form =
      function == kAzure ? "connection_string | account_url, container, path [, account, key] [, "
                           "format [, compression [, structure]]]"
      : function == "file"
          ? "path [, format [, structure [, compression]]]"
          : "url [, NOSIGN | key, secret [, token]] [, format [, structure [, compression]]]";
  throw Error(
      Code::kInvalid,
      "{0}() {1}; write {0}({2}), or start with a named collection ({3}). The format is {4}",
      function == kAzure ? "azureBlobStorage" : function, problem, form,
      collections.empty() ? "there is none" : "there are: " + Join(collections, ", "),
      files::kFormatNames);
}

// The key of each argument, for as many as have one.
Strings KeysByPosition(const std::string& function, bool engine, const Strings& arguments) {
  Strings keys;
  const auto has = [&](size_t count) { return arguments.size() >= keys.size() + count; };
  const auto next = [&]() -> const std::string& { return arguments[keys.size()]; };
  const auto add = [&](std::initializer_list<const char*> more) {
    keys.insert(keys.end(), more.begin(), more.end());
  };
  if (function == kAzure) {
    add({storage::HasScheme(arguments.front()) ? "storage_account_url" : "connection_string",
         "container", "blob_path"});
    if (has(2) && !IsFormat(next()) && !IsStructure(next())) add({"account_name", "account_key"});
    if (!has(1) || !IsStructure(next())) add({"format", "compression_method"});
    add({engine ? "partition_strategy" : "structure"});
    return keys;
  }
  add({"url"});
  if (function != "file" && has(1) && IsNoSign(next())) {
    add({"no_sign_request"});
  } else if (function != "file" && has(2) && !IsFormat(next())) {
    add({"access_key_id", "secret_access_key"});
    if (has(1) && !IsFormat(next())) add({"session_token"});
  }
  if (has(1) && !IsFormat(next())) return keys;
  add({"format"});
  if (!engine) add({"structure"});
  add({"compression_method", "partition_strategy", "partition_columns_in_data_file"});
  return keys;
}

}  // namespace

Strings FileKeys(const std::string& function) {
  Strings keys{"format",      "structure",          "compression_method",
               "compression", "partition_strategy", "partition_columns_in_data_file"};
  const Strings own =
      function == kAzure
          ? Strings{"connection_string", "storage_account_url", "container",      "blob_path",
                    "account_name",      "account_key",         "no_sign_request"}
      : function == "file" ? Strings{"url", "filename"}
                           : Strings{"url",
                                     "filename",
                                     "access_key_id",
                                     "secret_access_key",
                                     "session_token",
                                     "region",
                                     "no_sign_request",
                                     "use_environment_credentials",
                                     "role_arn",
                                     "role_session_name",
                                     "external_id",
                                     "headers"};
  keys.insert(keys.begin(), own.begin(), own.end());
  return keys;
}

std::pair<Strings, Values> SplitArguments(const std::vector<dialect::EngineArgument>& all) {
  Strings arguments;
  Values named;
  for (const auto& [name, value] : all) {
    if (name.empty()) {
      arguments.push_back(value);
    } else if (!named.emplace(name, value).second) {
      throw Error(Code::kInvalid, "the engine is given {} twice; remove one", name);
    }
  }
  return {std::move(arguments), std::move(named)};
}

Address ParseFileAddress(const std::string& function, bool engine, Strings arguments, Values named,
                         const Strings& collections) {
  Address address;
  if (!arguments.empty() && std::ranges::count(collections, arguments.front()) > 0) {
    if (arguments.size() > 1)
      Refuse(function, "takes only named arguments after a collection", collections);
    address.collection = arguments.front();
  } else if (!arguments.empty()) {
    if (function == kAzure ? arguments.size() < 3
                           : function != "file" && !storage::HasScheme(arguments.front())) {
      Refuse(function, "starts with neither an address nor a named collection", collections);
    }
    const Strings keys = KeysByPosition(function, engine, arguments);
    if (arguments.size() > keys.size()) {
      Refuse(function, Format("has no use for argument {}", keys.size() + 1), collections);
    }
    for (size_t i = 0; i < arguments.size(); ++i)
      address.values[keys[i]] = keys[i] == "no_sign_request" ? "true" : arguments[i];
  } else if (named.empty()) {
    Refuse(function, "has no arguments", collections);
  }
  if (auto short_name = named.extract("compression"))
    named.emplace("compression_method", short_name.mapped());
  const Strings keys = FileKeys(function);
  for (auto& [key, value] : named) {
    if (std::ranges::count(keys, key) == 0) {
      throw Error(Code::kUnsupported, "{}() takes no argument {}; it takes {}", function, key,
                  Join(keys, ", "));
    }
    if (!address.values.emplace(key, std::move(value)).second)
      Refuse(function, "is given " + key + " twice", collections);
  }
  return address;
}

bool HoldsKeys(const std::string& function, const Strings& arguments) {
  if (arguments.empty()) return false;
  if (MaskPasswords(arguments.front()) != arguments.front()) return true;
  const Strings keys = KeysByPosition(function, false, arguments);
  return std::ranges::count(keys, "secret_access_key") + std::ranges::count(keys, "account_key") >
         0;
}

}  // namespace tarn::sql
