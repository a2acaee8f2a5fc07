#include <algorithm>
#include <map>

#include "agent/server/calls.h"
#include "base/error.h"
#include "base/text.h"

namespace tarn::agent {
namespace {

constexpr size_t kMaxUploads = 16;

std::string Readable(Run& run, const Message& request) {
  std::string url = request.Text("url");
  run.estate().FolderOf(url);
  return url;
}

// The server believes a metadata file about where the table lies, so it alone writes them.
std::string Writable(Run& run, const Message& request) {
  std::string url = Readable(run, request);
  if (ToLower(url).find(".metadata.json") == std::string::npos) return url;
  throw Error(Code::kDenied, "an agent cannot change the metadata file {}", url);
}

// With none in the reply, the agent sends that folder's files through the server.
Message Credentials(Run& run, const Message& request) {
  const std::string folder = run.estate().FolderOf(request.Text("url"));
  Message reply{{{"folder", folder}}};
  // The credentials that a database's catalog gives the server cannot be narrowed.
  if (!run.estate().ReadTerms()->options.database.empty()) return reply;
  iceberg::Properties config = run.vendor().Vend("agent-" + run.agent(), {{folder, true}});
  if (!config.empty()) config.merge(run.vendor().Describe(folder));
  reply.head["config"] = config;
  return reply;
}

std::string ReadChunk(Run& run, const std::string& url, int64_t offset, int64_t length) {
  if (offset < 0 || length < 0 || length > static_cast<int64_t>(kChunkBytes)) {
    throw Error(Code::kInvalid, "one call reads at most {} bytes of a file", kChunkBytes);
  }
  std::string bytes(static_cast<size_t>(length), '\0');
  if (length > 0) run.lake().env.store.ReadAt(url, offset, bytes);
  return bytes;
}

// Its size, and up to `length` of its first bytes.
Message Open(Run& run, const Message& request) {
  const storage::ObjectInfo file = run.lake().env.store.Stat(Readable(run, request));
  return {{{"size", file.size}},
          ReadChunk(run, request.Text("url"), 0, std::min(file.size, request.Integer("length")))};
}

Message Read(Run& run, const Message& request) {
  return {.bytes = ReadChunk(run, Readable(run, request), request.Integer("offset"),
                             request.Integer("length"))};
}

// The first chunk of a file has its URL, and each later one the number that the last reply gave.
Message Put(Run& run, const Message& request) {
  const int64_t number = request.Integer("upload");
  const std::shared_ptr<storage::Upload> upload =
      number == 0 ? run.lake().env.store.StartUpload(Writable(run, request))
                  : run.uploads().Take(number);
  if (!upload) throw Error(Code::kInvalid, "there is no upload {}", number);
  upload->Write(request.bytes);
  if (request.At("more") == true) return {{{"upload", run.uploads().Add(upload, kMaxUploads)}}};
  upload->Finish();
  return {};
}

Message Delete(Run& run, const Message& request) {
  run.lake().env.store.Delete(Writable(run, request));
  return {};
}

}  // namespace

Call FindFileCall(std::string_view name) {
  static const std::map<std::string_view, Call> calls = {
      {"credentials", Credentials}, {"open", Open}, {"read", Read}, {"put", Put},
      {"delete", Delete},
  };
  return calls.contains(name) ? calls.at(name) : nullptr;
}

}  // namespace tarn::agent
