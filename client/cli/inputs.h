#pragma once

#include <atomic>
#include <deque>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "demilog/cli/input_files.h"
#include "demilog/cli/spool.h"
#include "demilog/cli/target.h"
#include "demilog/core/util/thread_pool.h"

namespace demilog::cli {

struct InputSketch : NamedSketch {
  size_t file = 0;  // Counts the inputs from 0.
};

// The sketches of a command's inputs, in order, with the target's parameters and distinct names.
// Several files are read at once. A file gives none of its sketches unless all of it is good.
class Inputs {
 public:
  Inputs(std::vector<InputFile> files, Target target, InputOptions options);
  ~Inputs();

  const Target& target() const { return target_; }

  // Gives every sketch these labels too.
  void AddLabels(Labels labels) { extra_labels_ = std::move(labels); }

  // Up to `most` sketches, which also fit in one request. None at the end, or after a bad file.
  std::vector<InputSketch> NextBatch(size_t most);

  // Records that a file is bad. With --keep-going it says so; otherwise there are no more batches.
  void Refuse(size_t file, const absl::Status& reason);
  bool has_stopped() const { return !stop_reason_.ok(); }

  // An error if any file was bad.
  absl::Status Finish() const;

 private:
  struct ReadFile {
    Spool sketches;
    absl::flat_hash_map<std::string, uint64_t> name_counts;
    std::vector<std::string> notes;
  };

  std::optional<InputSketch> Next();
  absl::Status OpenNextFile();
  absl::StatusOr<ReadFile> Read(InputFile& file) const;
  absl::StatusOr<std::vector<EncodedSketch>> ReadRecords(SketchFileReader& reader) const;
  absl::Status ReadSketchFile(InputStream& input, const InputFile& file, ReadFile& read) const;
  absl::Status Keep(NamedSketch sketch, const InputFile& file, ReadFile& read) const;

  std::vector<InputFile> files_;
  const Target target_;
  const InputOptions options_;
  Labels extra_labels_;

  size_t opened_files_ = 0;
  std::deque<std::future<absl::StatusOr<ReadFile>>> ahead_;
  Spool current_;
  absl::flat_hash_map<std::string, size_t> file_by_name_;
  absl::Status stop_reason_;
  size_t refused_files_ = 0;
  std::atomic<bool> is_abandoned_ = false;
  mutable ThreadPool pool_;
};

}  // namespace demilog::cli
