#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "agent/client/link.h"
#include "catalog/catalog.h"
#include "state/state.h"
#include "storage/env.h"

// As much of a lake as a mirror's runner needs, reached through its server. Anything else is
// Code::kInternal. Each must not outlive `link`.
namespace tarn::agent {

// How an agent reaches tables' files. Those on the server's own disk always go through it.
enum class Storage : uint8_t {
  kVended,  // With credentials from the server, or else through it.
  kOwn,     // With the credentials of the agent's environment.
  kServer,  // Through the server.
};

std::unique_ptr<state::State> OpenRemoteState(RunLink& link);
std::unique_ptr<catalog::Catalog> OpenRemoteCatalog(RunLink& link);
// A file that goes through the server waits in `scratch` until it is whole.
std::unique_ptr<storage::ObjectStore> OpenRelayStore(RunLink& link, std::filesystem::path scratch,
                                                     Random& random);
// The store of `direct` is a storage::RoutingStore.
std::unique_ptr<storage::ObjectStore> OpenChoosingStore(RunLink& link, Storage storage,
                                                        const storage::Env& direct,
                                                        storage::ObjectStore& relay);

// Code::kCorrupt unless it is a name that Tarn gives its slots and their folders.
void CheckLogName(const std::string& name);

[[noreturn]] inline void NotForAgents(const char* what) {
  throw Error(Code::kInternal, "an agent cannot {}", what);
}

}  // namespace tarn::agent
