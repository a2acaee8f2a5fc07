#include "cli/serve.h"

#include <algorithm>
#include <exception>
#include <future>
#include <utility>

#include "agent/server/hub.h"
#include "auth/logins.h"
#include "auth/users.h"
#include "base/base64.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/log.h"
#include "base/loopback.h"
#include "base/machine.h"
#include "cli/process.h"
#include "cli/run_dynamic.h"
#include "cli/run_queues.h"
#include "cli/serve/metrics.h"
#include "cli/serve/mirrors.h"
#include "cli/stop_signals.h"
#include "console/console.h"
#include "pgwire/server.h"
#include "rest/server.h"

namespace tarn::cli {
namespace {

constexpr const char* kAdmin = "admin";
constexpr const char* kPasswordVariable = "TARN_ADMIN_PASSWORD";
constexpr size_t kPasswordBytes = 18;
// Fifty busy clients together then weigh about as much as two threads of a mirror.
constexpr int kQueryNiceness = 15;

// With no sign that a URL or a shell would need escaped.
std::string MakePassword() {
  std::string password = EncodeBase64(auth::RandomBytes(kPasswordBytes));
  std::ranges::replace_if(password, [](char c) { return c == '+' || c == '/'; }, 'x');
  return password;
}

// The password goes to standard output, since logs are kept and sent on.
void EnsureAdmin(const catalog::Lake& lake) {
  const auto lacks = [](const state::DefinitionMap& all) {
    return !auth::HasAdmin(all) && !all.contains(auth::KeyOfUser(kAdmin));
  };
  if (const state::DefinitionMap all = lake.state.definitions().Read(); !lacks(all)) {
    if (!auth::HasAdmin(all))
      log::Warning("no user is an admin; run tarn sql -c 'GRANT ADMIN TO admin'");
    return;
  }
  const std::optional<std::string> given = GetEnv(kPasswordVariable);
  const std::string password = given.value_or(MakePassword());
  const state::Definition admin = auth::NewUser(lake.vault, kAdmin, password, /*admin=*/true);
  bool made = false;
  lake.state.definitions().Edit([&](state::DefinitionMap& all) {
    made = lacks(all) && all.emplace(auth::KeyOfUser(kAdmin), admin).second;
  });
  if (!made) return;
  if (given) return log::Notice(Format("Created the user admin, from ${}.", kPasswordVariable));
  PrintResult(Format("Created the user admin. Its password is shown only now: {}\n", password));
}

void AddClientMetrics(const pgwire::Counters& counters, Metrics& page) {
  const auto add = [&](const char* name, const char* help, int64_t count) {
    page.Add(name, help, static_cast<double>(count));
  };
  add("sql_connections", "SQL clients that are logged in.", counters.open_connections);
  add("sql_connections_total", "Connections to the PostgreSQL port.", counters.connections);
  add("sql_connections_refused_total", "Those that were refused.", counters.refused_connections);
  add("sql_statements_total", "Statements of SQL clients.", counters.statements);
  add("sql_statements_failed_total", "Those that failed.", counters.failed_statements);
  page.Add("sql_statement_seconds_total", "The time that they ran.", counters.statement_seconds);
}

// Nothing that goes wrong here may end the server.
void RunJobsUntilStopped(const catalog::Lake& lake, LazyEngine& engine, agent::Hub& agents,
                         const std::stop_token& stop) {
  JobHost host(lake, /*opted_in=*/true);
  host.autopilot().Start(stop);
  DynamicTables dynamic_tables(lake, engine, host.autopilot(), stop);
  Queues queues(lake, engine, host.autopilot(), /*once=*/false, stop);
  ServedMirrors mirrors(lake, host);
  std::map<size_t, std::string> troubles;
  const std::vector<std::function<void()>> steps = {[&] { mirrors.Tick(); },
                                                    [&] { queues.Tick(); },
                                                    [&] { dynamic_tables.StartIfAny(); },
                                                    [&] { agents.Tick(); },
                                                    [&] { host.Adopt(agents.Tables()); },
                                                    [&] { host.Tick(); }};
  for (; !stop.stop_requested(); lake.env.clock.Sleep(JobHost::kTickInterval, stop)) {
    for (size_t i = 0; i < steps.size(); ++i) {
      try {
        steps[i]();
        troubles.erase(i);
      } catch (const std::exception& failure) {
        if (std::exchange(troubles[i], failure.what()) == failure.what()) continue;
        log::Warning(Format("cannot look after the jobs: {}", failure.what()));
      }
    }
  }
}

}  // namespace

int Serve(const catalog::LakeOptions& lake_options, const ServeOptions& options) {
  const StopSignals signals(lake_options.stop);
  const catalog::OpenLake open(lake_options);
  const catalog::Lake& lake = open.lake();
  LazyEngine engine(lake);
  auth::Logins logins(lake.state.definitions(), lake.vault, lake.env.clock);

  const auto clients =
      std::async(std::launch::async, [&] {
        LowerPriority(kQueryNiceness);  // The threads of clients, and the engine's, inherit it.
        return std::make_unique<pgwire::Server>(
            lake, engine.Get(), logins,
            pgwire::Options{.host = options.host,
                            .port = options.pg_port,
                            .certificate = options.certificate,
                            .key = options.key,
                            .max_connections = options.max_connections});
      }).get();
  log::Notice(Format("SQL clients can connect to port {} of {}", clients->port(), options.host));

  const auto metrics = [&](const rest::Counters& http) {
    Metrics page;
    AddLakeMetrics(open, page);
    AddClientMetrics(clients->counters(), page);
    page.Add("login_failures_total", "Logins with a wrong name or password.",
             static_cast<double>(logins.failures()));
    page.Add("warnings_total", "Warnings and errors in the log.",
             static_cast<double>(log::CountTroubles()));
    for (const int digit : {2, 4, 5}) {
      page.Add("http_replies_total", "Replies on the HTTP port.",
               static_cast<double>(http.replies.at(digit)), {{"status", Format("{}xx", digit)}});
    }
    return page.Text();
  };

  agent::Hub agents(lake, options.vend_role);
  const rest::Mount for_agents = [&](const rest::Request& request) {
    return agents.Answer(request);
  };
  const bool tls = !options.certificate.empty();
  console::Console console(lake, engine.Get(), logins,
                           {tls, kQueryNiceness, lake_options.stop.token()});
  const rest::Server http(lake, logins,
                          {options.host,
                           options.http_port,
                           options.certificate,
                           options.key,
                           options.vend_role,
                           metrics,
                           {for_agents, console.mount()}});
  log::Notice(Format("REST clients can connect to port {} of {}", http.port(), options.host));
  log::Notice("The console is at " + console::Address(options.host, http.port(), tls));

  EnsureAdmin(lake);
  if (options.certificate.empty() && !IsLoopbackHost(options.host)) {
    log::Warning(
        "other machines can connect, and nothing is encrypted; give --tls-cert and --tls-key");
  }
  log::Notice(Format("Serving the lake {}", lake.folder.native()));
  RunJobsUntilStopped(lake, engine, agents, lake_options.stop.token());
  agents.Close();  // Statements may be waiting for their answers.
  return 0;
}

}  // namespace tarn::cli
