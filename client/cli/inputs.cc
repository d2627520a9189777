#include "demilog/cli/inputs.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "demilog/cli/output.h"
#include "demilog/core/util/text.h"

namespace demilog::cli {
namespace {

// The largest sketch still fits between this and gRPC's 4 MiB.
constexpr size_t kFullBatchBytes = 3 << 20;

// No less than a sketch takes in a request.
size_t BytesOf(const NamedSketch& sketch) {
  size_t bytes = 128 + sketch.name.size() + AsBytes(sketch.registers).size();
  for (const auto& [key, value] : sketch.labels) bytes += 16 + key.size() + value.size();
  return bytes;
}

std::string DefaultName(const InputFile& file) {
  return file.path == "-" ? "stdin" : SketchNameOf(file.path);
}

}  // namespace

Inputs::Inputs(std::vector<InputFile> files, Target target, InputOptions options)
    : files_(std::move(files)),
      target_(std::move(target)),
      options_(std::move(options)),
      pool_(AvailableCores()) {}

Inputs::~Inputs() { is_abandoned_ = true; }

std::vector<InputSketch> Inputs::NextBatch(size_t most) {
  std::vector<InputSketch> batch;
  for (size_t bytes = 0; batch.size() < most && bytes < kFullBatchBytes;) {
    std::optional<InputSketch> sketch = Next();
    if (!sketch.has_value()) break;
    for (const auto& [key, value] : extra_labels_) sketch->labels[key] = value;
    bytes += BytesOf(batch.emplace_back(*std::move(sketch)));
  }
  return batch;
}

void Inputs::Refuse(size_t file, const absl::Status& reason) {
  const absl::Status error = About(files_[file].Title(), reason);
  if (file + 1 == opened_files_) current_ = {};
  ++refused_files_;
  if (options_.keep_going) return Tell(absl::StrCat("error: ", error.message()));
  stop_reason_ = error;
}

absl::Status Inputs::Finish() const {
  if (has_stopped() || refused_files_ == 0) return stop_reason_;
  return absl::InvalidArgumentError(
      absl::StrCat(refused_files_, " of ", Count(files_.size(), "input", "inputs"), " failed"));
}

std::optional<InputSketch> Inputs::Next() {
  while (!has_stopped()) {
    absl::StatusOr<std::optional<NamedSketch>> sketch = current_.Pop();
    if (sketch.ok() && sketch->has_value())
      return InputSketch{**std::move(sketch), opened_files_ - 1};
    if (sketch.ok() && opened_files_ == files_.size()) break;
    const absl::Status status = sketch.ok() ? OpenNextFile() : sketch.status();
    if (!status.ok()) Refuse(opened_files_ - 1, status);
  }
  return std::nullopt;
}

absl::Status Inputs::OpenNextFile() {
  const size_t most_ahead = std::min<size_t>(2 * AvailableCores(), files_.size() - opened_files_);
  while (ahead_.size() < most_ahead) {
    std::packaged_task task(
        [this, &file = files_[opened_files_ + ahead_.size()]] { return Read(file); });
    ahead_.push_back(task.get_future());
    pool_.Post(std::move(task));
  }
  const size_t file = opened_files_++;
  absl::StatusOr<ReadFile> read = ahead_.front().get();
  ahead_.pop_front();
  if (!read.ok()) return read.status();
  for (const auto& [name, count] : read->name_counts) {
    if (const auto earlier = file_by_name_.find(name); earlier != file_by_name_.end()) {
      return absl::InvalidArgumentError(absl::StrCat("it would get the name ", Quote(name), ", as ",
                                                     files_[earlier->second].Title(),
                                                     " did; rename one of them"));
    }
  }
  if (opened_files_ < files_.size()) {
    for (const auto& [name, count] : read->name_counts) file_by_name_[name] = file;
  }
  for (const std::string& note : read->notes) Tell(absl::StrCat(files_[file].Title(), ": ", note));
  current_ = std::move(read->sketches);
  return absl::OkStatus();
}

absl::StatusOr<Inputs::ReadFile> Inputs::Read(InputFile& file) const {
  if (is_abandoned_) return absl::CancelledError();
  ABSL_ASSIGN_OR_RETURN(InputStream input, file.Take());
  ABSL_ASSIGN_OR_RETURN(const bool is_sketch_file, IsSketchFile(input));
  ReadFile read;
  const auto keep_sequence = [&](NamedSketch sketch) {
    if (file.path != "-")
      sketch.labels["file"] = ToPlainText(std::filesystem::path(file.path).filename().native());
    return Keep(std::move(sketch), file, read);
  };
  if (is_sketch_file) {
    ABSL_RETURN_IF_ERROR(ReadSketchFile(input, file, read));
  } else if (options_.per_record) {
    ABSL_RETURN_IF_ERROR(SketchEachRecord(input, target_.sketching, keep_sequence));
  } else {
    ABSL_ASSIGN_OR_RETURN(NamedSketch sketch, SketchSequences(input, target_.sketching));
    ABSL_RETURN_IF_ERROR(keep_sequence(std::move(sketch)));
  }
  if (std::ranges::any_of(read.name_counts, [](const auto& entry) { return entry.second > 1; })) {
    read.notes.emplace_back("some names repeat, so later ones end in #2, #3 and so on");
  }
  return read;
}

// Enough to be worth sharing among threads. None at the end of the file.
absl::StatusOr<std::vector<EncodedSketch>> Inputs::ReadRecords(SketchFileReader& reader) const {
  std::vector<EncodedSketch> records;
  for (size_t bytes = 0; bytes < kFullBatchBytes; bytes += records.back().line.size()) {
    ABSL_ASSIGN_OR_RETURN(std::optional<EncodedSketch> record, reader.Next());
    if (!record.has_value()) break;
    ABSL_RETURN_IF_ERROR(CheckSketchFile(record->header, target_, options_));
    records.push_back(*std::move(record));
  }
  return records;
}

absl::Status Inputs::ReadSketchFile(InputStream& input, const InputFile& file,
                                    ReadFile& read) const {
  const uint32_t buckets = target_.sketching.parameters.buckets;
  SketchFileReader reader(input, AssumedScheme(options_));
  const auto read_ahead = [&] {
    return std::async(std::launch::async, [&] { return ReadRecords(reader); });
  };
  for (auto ahead = read_ahead();;) {
    ABSL_ASSIGN_OR_RETURN(std::vector<EncodedSketch> records, ahead.get());
    if (records.empty()) break;
    ahead = read_ahead();
    std::vector<absl::StatusOr<NamedSketch>> sketches(records.size());
    pool_.ParallelFor(records.size(),
                      [&](size_t i) { sketches[i] = std::move(records[i]).Decode(); });
    for (absl::StatusOr<NamedSketch>& sketch : sketches) {
      ABSL_RETURN_IF_ERROR(sketch.status());
      if (const size_t found = sketch->registers.size(); found != buckets) {
        read.notes = {absl::StrCat("folded from ", found, " buckets to the ", buckets, " of ",
                                   target_.title)};
        sketch->registers = Fold(sketch->registers, buckets);
      }
      ABSL_RETURN_IF_ERROR(Keep(*std::move(sketch), file, read));
    }
  }
  if (!read.name_counts.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "it starts with #, as a sketch file does, but is empty of sketches");
}

absl::Status Inputs::Keep(NamedSketch sketch, const InputFile& file, ReadFile& read) const {
  if (is_abandoned_) return absl::CancelledError();
  const std::string given = sketch.name.empty() ? DefaultName(file) : sketch.name;
  sketch.name = given;
  while (!read.name_counts.emplace(sketch.name, 1).second) {
    sketch.name = absl::StrCat(given, "#", ++read.name_counts[given]);
  }
  ABSL_RETURN_IF_ERROR(ValidateName(sketch.name));
  return read.sketches.Push(std::move(sketch));
}

}  // namespace demilog::cli
