#include "maintenance/rewrite_options.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

namespace tarn::maintenance {
namespace {

// Takes options out of a map one by one, so that what is left is unknown.
class OptionReader {
 public:
  explicit OptionReader(std::map<std::string, std::string> values) : values_(std::move(values)) {}

  std::optional<std::string> Text(const std::string& name) {
    known_ += (known_.empty() ? "" : ", ") + name;
    const auto node = values_.extract(name);
    return node ? std::optional(ToLower(Trim(node.mapped()))) : std::nullopt;
  }

  void Flag(const std::string& name, bool& value) {
    const std::optional<std::string> text = Text(name);
    if (text && text != "true" && text != "false") Refuse(name, "true or false");
    if (text) value = text == "true";
  }

  void Number(const std::string& name, int64_t least, int64_t& value) {
    if (Read(name, value) && value < least) Refuse(name, Format("{} or more", least));
  }

  bool Read(const std::string& name, auto& value) {
    const std::optional<std::string> text = Text(name);
    if (!text) return false;
    const char* end = text->data() + text->size();
    const auto [stop, failure] = std::from_chars(text->data(), end, value);
    if (stop != end || failure != std::errc()) Refuse(name, "a number");
    return true;
  }

  void End() const {
    if (values_.empty()) return;
    throw Error(Code::kInvalid, "there is no option {}; there are {}", values_.begin()->first,
                known_);
  }

  [[noreturn]] static void Refuse(const std::string& name, const std::string& expected) {
    throw Error(Code::kInvalid, "the option {} must be {}", name, expected);
  }

 private:
  std::map<std::string, std::string> values_;
  std::string known_;
};

FileSizes ReadSizes(OptionReader& in, int64_t target_bytes) {
  in.Number("target-file-size-bytes", 1, target_bytes);
  FileSizes sizes = FileSizes::Around(target_bytes);
  in.Number("min-file-size-bytes", 0, sizes.min_bytes);
  in.Number("max-file-size-bytes", 1, sizes.max_bytes);
  const std::string target = Format("target-file-size-bytes, which is {}", sizes.target_bytes);
  if (sizes.min_bytes >= sizes.target_bytes) in.Refuse("min-file-size-bytes", "below " + target);
  if (sizes.max_bytes <= sizes.target_bytes) in.Refuse("max-file-size-bytes", "above " + target);
  return sizes;
}

RewriteOptions::JobOrder ReadJobOrder(OptionReader& in) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"none", "bytes-asc", "bytes-desc", "files-asc", "files-desc"});
  const std::string name = "rewrite-job-order";
  const auto* found = std::ranges::find(kNames, in.Text(name).value_or("none"));
  if (found == kNames.end())
    in.Refuse(name, "none, bytes-asc, bytes-desc, files-asc or files-desc");
  return static_cast<RewriteOptions::JobOrder>(found - kNames.begin());
}

void ReadDataOptions(OptionReader& in, const iceberg::Metadata& metadata, RewriteOptions& options) {
  options.max_failed_commits = options.max_commits;
  in.Number("partial-progress.max-failed-commits", 0, options.max_failed_commits);
  in.Flag("use-starting-sequence-number", options.keep_sequence_number);
  options.spec_id = metadata.default_spec_id;
  in.Read("output-spec-id", options.spec_id);
  if (std::ranges::count(metadata.specs, options.spec_id, &iceberg::PartitionSpec::id) == 0) {
    in.Refuse("output-spec-id", "the id of one of the table's partition specs");
  }
  in.Number("delete-file-threshold", 0, options.delete_file_threshold);
  double& ratio = options.delete_ratio_threshold;
  if (in.Read("delete-ratio-threshold", ratio) && !(ratio > 0 && ratio <= 1)) {
    in.Refuse("delete-ratio-threshold", "above 0, and at most 1");
  }
  in.Flag("remove-dangling-deletes", options.remove_dangling_deletes);
  for (const char* name : {"compression-factor", "shuffle-partitions-per-file",
                           "var-length-contribution", "max-output-size"}) {
    double value = 0;
    if (!in.Read(name, value)) continue;
    if (!(value > 0)) in.Refuse(name, "above 0");
    log::Notice(Format("the option {} tunes Spark's sort, and Tarn has no need of it", name));
  }
}

struct Bin {
  std::vector<size_t> indices;
  int64_t size_bytes = 0;
  bool worn = false;
};

bool IsWorthIt(const Bin& bin, const RewriteOptions& options) {
  const int64_t files = std::ssize(bin.indices);
  return options.rewrite_all || bin.worn || bin.size_bytes > options.sizes.max_bytes ||
         (files > 1 &&
          (files >= options.min_input_files || bin.size_bytes > options.sizes.target_bytes));
}

int64_t RankOf(const Bin& bin, RewriteOptions::JobOrder order) {
  using enum RewriteOptions::JobOrder;
  if (order == kNone) return 0;
  const int64_t size =
      order == kBytesAsc || order == kBytesDesc ? bin.size_bytes : std::ssize(bin.indices);
  return order == kBytesAsc || order == kFilesAsc ? size : -size;
}

}  // namespace

RewriteOptions RewriteOptions::Parse(const std::map<std::string, std::string>& values, Files files,
                                     const iceberg::Metadata& metadata) {
  OptionReader in(values);
  RewriteOptions options;
  options.sizes =
      ReadSizes(in, files == Files::kData
                        ? metadata.IntProperty("write.target-file-size-bytes", 512 << 20)
                        : metadata.IntProperty("write.delete.target-file-size-bytes", 64 << 20));
  in.Number("min-input-files", 1, options.min_input_files);
  in.Flag("rewrite-all", options.rewrite_all);
  in.Number("max-file-group-size-bytes", 1, options.max_group_bytes);
  in.Number("max-files-to-rewrite", 1, options.max_files);
  in.Number("max-concurrent-file-group-rewrites", 1, options.max_concurrent_groups);
  options.job_order = ReadJobOrder(in);
  in.Flag("partial-progress.enabled", options.partial_progress);
  in.Number("partial-progress.max-commits", 1, options.max_commits);
  if (files == Files::kData) ReadDataOptions(in, metadata, options);
  in.End();
  return options;
}

std::vector<std::vector<size_t>> ChooseGroups(const std::vector<Candidate>& candidates,
                                              const RewriteOptions& options) {
  std::vector<Bin> bins;
  std::map<std::string_view, size_t> open;  // By partition.
  for (const Candidate& file : candidates) {
    const bool well_sized =
        file.size_bytes >= options.sizes.min_bytes && file.size_bytes <= options.sizes.max_bytes;
    if (well_sized && !file.worn && !options.rewrite_all) continue;
    const auto [place, added] = open.try_emplace(file.partition);
    if (added || bins[place->second].size_bytes + file.size_bytes > options.max_group_bytes) {
      place->second = bins.size();
      bins.emplace_back();
    }
    Bin& bin = bins[place->second];
    bin.indices.push_back(file.index);
    bin.size_bytes += file.size_bytes;
    bin.worn |= file.worn;
  }
  std::erase_if(bins, [&](const Bin& bin) { return !IsWorthIt(bin, options); });
  std::ranges::stable_sort(bins, {},
                           [&](const Bin& bin) { return RankOf(bin, options.job_order); });

  std::vector<std::vector<size_t>> groups;
  int64_t room = options.max_files;
  for (Bin& bin : bins) {
    if (room == 0) break;
    bin.indices.resize(std::min(std::ssize(bin.indices), room));
    room -= std::ssize(bin.indices);
    groups.push_back(std::move(bin.indices));
  }
  return groups;
}

size_t GroupsPerCommit(size_t groups, const RewriteOptions& options) {
  const size_t commits = options.partial_progress ? options.max_commits : 1;
  return std::max<size_t>((groups + commits - 1) / commits, 1);
}

bool MayGoOnAfter(const Error& error, const RewriteOptions& options) {
  const Code code = error.code();
  return options.partial_progress && (code == Code::kConflict || code == Code::kUnavailable ||
                                      code == Code::kCorrupt || code == Code::kNotFound);
}

}  // namespace tarn::maintenance
