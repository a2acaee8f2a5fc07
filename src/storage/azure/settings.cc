#include "storage/azure/settings.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>

#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"
#include "storage/url.h"

namespace tarn::storage::azure {
namespace {

std::string_view HostOf(std::string_view endpoint) {
  endpoint.remove_prefix(endpoint.find("://") + 3);
  return endpoint.substr(0, endpoint.find('/'));
}

std::string WithoutMark(std::string_view signature) {
  return std::string(signature.substr(signature.starts_with('?') ? 1 : 0));
}

std::string EitherVariable(const char* first, const char* second) {
  return GetEnv(first).value_or(GetEnv(second).value_or(""));
}

std::optional<Settings> Configured() {
  if (const auto text = GetEnv("AZURE_STORAGE_CONNECTION_STRING")) {
    return ParseConnectionString(*text);
  }
  const std::string account = EitherVariable("AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME");
  if (account.empty()) return std::nullopt;
  Settings settings = ParseAccountUrl(Format("https://{}.blob.core.windows.net", account));
  settings.key = EitherVariable("AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY");
  settings.signature = WithoutMark(GetEnv("AZURE_STORAGE_SAS_TOKEN").value_or(""));
  return settings;
}

}  // namespace

Settings ParseAccountUrl(std::string_view text) {
  const size_t mark = std::min(text.find('?'), text.size());
  Settings settings{.endpoint = std::string(text.substr(0, mark)),
                    .signature = WithoutMark(text.substr(mark))};
  while (settings.endpoint.ends_with('/')) settings.endpoint.pop_back();
  const std::string& endpoint = settings.endpoint;
  if ((!endpoint.starts_with("https://") && !endpoint.starts_with("http://")) ||
      endpoint.find('@') != std::string::npos ||
      std::ranges::any_of(text, [](unsigned char c) { return c <= ' '; })) {
    throw Error(Code::kInvalid,
                "that is no URL of an Azure storage account; write one such as "
                "https://account.blob.core.windows.net");
  }
  const std::string host = ToLower(HostOf(endpoint));
  if (IsAzureHost(host)) {
    settings.account = host.substr(0, host.find('.'));
    settings.identity = endpoint.starts_with("https://");
  } else if (!endpoint.ends_with(HostOf(endpoint))) {
    settings.account = endpoint.substr(endpoint.rfind('/') + 1);  // As for an emulator.
  }
  return settings;
}

Settings ParseConnectionString(std::string_view text) {
  std::map<std::string, std::string> values{{"defaultendpointsprotocol", "https"},
                                            {"endpointsuffix", "core.windows.net"}};
  for (const auto piece : std::views::split(text, ';')) {
    const std::string_view pair = Trim({piece.begin(), piece.end()});
    const size_t equals = pair.find('=');
    if (equals == std::string_view::npos) continue;
    values[ToLower(pair.substr(0, equals))] = pair.substr(equals + 1);
  }
  if (values["accountname"].empty() && values["blobendpoint"].empty()) {
    throw Error(Code::kInvalid,
                "the Azure connection string has neither AccountName nor BlobEndpoint; copy it "
                "whole from the storage account's access keys");
  }
  Settings settings = ParseAccountUrl(
      values["blobendpoint"].empty() ? Format("{}://{}.blob.{}", values["defaultendpointsprotocol"],
                                              values["accountname"], values["endpointsuffix"])
                                     : values["blobendpoint"]);
  if (!values["accountname"].empty()) settings.account = values["accountname"];
  settings.key = values["accountkey"];
  if (const std::string& given = values["sharedaccesssignature"]; !given.empty()) {
    settings.signature = WithoutMark(given);
  }
  return settings;
}

Settings ReadSettings(const std::string& endpoint) {
  const std::optional<Settings> configured = Configured();
  if (endpoint.empty()) {
    if (configured) return *configured;
    throw Error(Code::kInvalid,
                "the URL names no Azure account; write "
                "abfss://container@account.dfs.core.windows.net/folder, or set "
                "AZURE_STORAGE_CONNECTION_STRING");
  }
  const Settings named = ParseAccountUrl(endpoint);
  const bool same = configured && (configured->endpoint == named.endpoint ||
                                   (named.identity && configured->account == named.account));
  return same ? *configured : named;
}

std::string ConfiguredHost() {
  const std::optional<Settings> configured = Configured();
  if (!configured || configured->account.empty()) return "";
  const std::string host = ToLower(HostOf(configured->endpoint));
  if (IsAzureHost(host) && host.find(".blob.") != std::string::npos) return host;
  return configured->account + ".blob.core.windows.net";
}

}  // namespace tarn::storage::azure
