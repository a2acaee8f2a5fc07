#include <arrow/record_batch.h>

#include "base/error.h"
#include "files/glob.h"
#include "files/text/text_reader.h"
#include "support/test_env.h"
#include "target.h"

namespace tarn::fuzz {
namespace {

// Infers the columns, and then reads them.
void ReadText(std::string_view text) {
  static const test::TestEnv outside;
  files::Expected expected{
      .notice = [](const std::string& /*topic*/, const std::string& /*text*/) {}};
  const files::Options options{.format = text.starts_with('\t') ? files::FileFormat::kTsv
                                                                : files::FileFormat::kAuto};
  const auto open = [&] {
    const files::Stream stream = files::Prepend(std::string(text), [] { return std::string(); });
    return files::OpenText(outside.env(), "file:///input", stream, options, expected);
  };
  const files::Shape shape = open()->Infer(true);
  TARN_CHECK(files::ParseShape(files::Serialize(shape)) == shape);
  expected.columns = files::ToType(shape).children;
  expected.nameless = shape.nameless;
  files::AssignIds(expected.columns);
  const auto reader = open();
  reader->Select(expected.columns);
  while (const files::Reader::Part part = reader->NextPart()) {
    while (const auto batch = part()) TARN_CHECK(batch->ValidateFull().ok());
  }
}

std::vector<std::string> Texts() {
  return {
      "Title\n\nid;v;day;l\r\n1;1.234,5;31/01/2026 1:05 PM;[1,2]\r\n2;\"0,5\";1 Feb 2026;[]\r\n",
      "\tb\n1\ta\\tb\n\\N\t['x']\n",
      R"([{"a":1e3,"b":{"c":[null,"\ud83d\ude00"]},"t":"2026-01-01T00:00:00.5+02:00"},{"a":NaN}])"};
}

void ReadGlob(std::string_view pattern) {
  const files::Glob glob(pattern.substr(0, 200));
  for (const auto& [text, whole] :
       glob.Prefixes("", 100).value_or(std::vector<files::Glob::Prefix>())) {
    TARN_CHECK(text.starts_with(glob.CommonPrefix("")) && (!whole || glob.Matches(text)));
  }
}

}  // namespace

Targets FileTargets() {
  return {{"text_file", {Texts, ReadText}},
          {"glob",
           {[] { return std::vector<std::string>{"a/{01..12}/**/{x,y{1,2}}?*.csv"}; }, ReadGlob}}};
}

}  // namespace tarn::fuzz
