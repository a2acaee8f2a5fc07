#include "cli/sql/shell.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/log.h"
#include "cli/sql/line_editor.h"
#include "dialect/secrets.h"
#include "dialect/tokenizer.h"

namespace tarn::cli {
namespace {

std::optional<std::filesystem::path> HistoryFile() {
  if (const auto path = GetEnv("TARN_HISTORY")) return std::filesystem::absolute(*path);
  if (const auto home = GetEnv("HOME")) return std::filesystem::path(*home) / ".tarn_history";
  return std::nullopt;
}

bool AsksToLeave(std::string_view line) {
  std::vector<dialect::Token> tokens = dialect::Tokenize(line);
  if (!tokens.empty() && tokens.back().Is(";")) tokens.pop_back();
  if (!tokens.empty() && (tokens[0].Is("\\") || tokens[0].Is("."))) tokens.erase(tokens.begin());
  return tokens.size() == 1 && (tokens[0].Is("exit") || tokens[0].Is("quit") || tokens[0].Is("q"));
}

class Shell {
 public:
  Shell(sql::Connection& connection, Runner& runner)
      : runner_(runner), editor_(HistoryFile(), [&connection](std::string_view text) {
          try {
            return sql::Complete(connection, text);
          } catch (const Error&) {
            return sql::Completions{};  // The statement itself will show what is wrong.
          }
        }) {}

  void Run() {
    while (!runner_.ending()) {
      const LineEditor::Line line = editor_.Read(entry_.empty() ? "tarn> " : " ...> ");
      Runner::TakeInterrupt();
      if (line.kind == LineEditor::Line::Kind::kEnd) return;
      if (line.kind == LineEditor::Line::Kind::kInterrupted) {
        Reset();
      } else if (entry_.empty() && AsksToLeave(line.text)) {
        return;
      } else {
        Take(line.text);
      }
    }
  }

 private:
  // Nothing runs until the text typed so far ends with a whole statement.
  void Take(const std::string& line) {
    entry_ += line;
    try {
      splitter_.Append(line);
      while (auto statement = splitter_.Next()) statements_.push_back(*std::move(statement));
      if (splitter_.InStatement()) return;
      if (!statements_.empty()) {
        editor_.Remember(dialect::MaskSecrets(entry_.substr(0, entry_.size() - 1)));
      }
      for (const dialect::Statement& statement : statements_) runner_.Run(statement);
    } catch (const Error& error) {
      if (Runner::TakeInterrupt()) log::Notice("");  // Moves past the terminal's "^C".
      log::Failure(error.what());
    }
    Reset();
  }

  void Reset() {
    entry_.clear();
    splitter_ = {};
    statements_.clear();
  }

  Runner& runner_;
  LineEditor editor_;
  std::string entry_;
  dialect::Splitter splitter_;
  std::vector<dialect::Statement> statements_;
};

}  // namespace

void RunShell(sql::Connection& connection, Runner& runner) {
  log::Notice("End a statement with a semicolon. Tab completes, Ctrl-C cancels, Ctrl-D leaves.");
  Shell(connection, runner).Run();
}

}  // namespace tarn::cli
