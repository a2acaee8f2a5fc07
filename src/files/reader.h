#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "files/object.h"
#include "files/options.h"
#include "files/shape.h"
#include "storage/env.h"

namespace tarn::files {

// What a table expects of each of its files.
struct Expected {
  std::vector<table::Field> columns;  // Empty while they are being inferred.
  bool declared = false;              // By the user. Values are then converted to fit.
  bool nameless = false;              // They were inferred from files with no header.
  bool complete = false;              // It is an error for a file to have another.
  bool needed = false;                // It is an error for a file to have only others.
  std::set<table::FieldId> unseen;  // Those, at any depth, that are text only for want of a value.
  // Tells the user, once for each `topic`.
  std::function<void(const std::string& topic, const std::string& text)> notice;

  bool AllText() const;
  // For a column of the file `url` that is not among them. Throws the cause alone if `complete`.
  void MeetOther(const std::string& url, std::string_view name) const;
  void MeetOnlyOthers(const std::string& url) const;  // Throws if `needed`.
};

// One file of rows, in any format. Errors name it. A value or column that does not fit what is
// expected is Code::kInvalid. For one thread at a time.
class Reader {
 public:
  // Gives batches, and then null.
  using Part = std::function<std::shared_ptr<arrow::RecordBatch>()>;

  virtual ~Reader() = default;

  // From its first rows, or from all. Call either this or Select(), once.
  virtual Shape Infer(bool all_rows) = 0;
  virtual bool typed() const = 0;  // Whether the file itself says what its types are.

  // Batches will have the Arrow form of these, which are among the expected columns.
  virtual void Select(std::vector<table::Field> wanted) = 0;
  // In order, and then an empty one. Parts may be read in parallel, and may outlive the reader.
  virtual Part NextPart() = 0;
  // Not null if any Parquet reader can take the place of NextPart(), with these bytes.
  virtual std::shared_ptr<Object> plain_parquet() const { return nullptr; }
};

// `expected` must outlive the reader and its parts.
std::unique_ptr<Reader> OpenReader(const storage::Env& env, std::shared_ptr<Object> object,
                                   Options options, const Expected& expected);

// Ends a message about a value that an inferred type cannot hold.
inline constexpr std::string_view kInferenceRemedy =
    "the columns were inferred from a sample, so give a structure, or read every file first with "
    "SETTINGS schema_inference_mode = 'union'";

}  // namespace tarn::files
