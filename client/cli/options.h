// What the command line can say.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "demilog/client/options.h"

namespace demilog::cli {

// The inputs of a command, and how to sketch them.
struct InputOptions {
  std::vector<std::string> paths;
  std::vector<std::string> lists;
  std::optional<std::string> scheme;
  std::optional<int> k;
  std::optional<uint32_t> buckets;
  std::optional<int> exponent;
  std::optional<int64_t> seed;
  std::string ambiguous = "skip";
  std::string blacklist;
  bool assume_blacklist = false;
  std::string min_count = "1";  // Or "auto".
  bool per_record = false;
  std::string sample_name;  // If given, all the inputs are one sample.
  bool keep_going = false;
};

struct TableOptions {
  std::string format;  // Empty for the default.
  std::vector<std::string> columns;
  std::vector<std::string> show;  // The keys of labels.
};

// Each command reads the fields that it has flags for.
struct Options {
  client::Options connection;
  std::string collection;
  InputOptions inputs;
  std::string output = "-";
  TableOptions table;

  std::string name;
  std::vector<std::string> names;
  std::vector<std::string> labels;  // KEY=VALUE.
  std::string label_table;
  std::vector<std::string> unset_labels;
  bool replace = false;

  std::vector<std::string> where;  // KEY=VALUE or KEY!=VALUE.
  std::optional<uint32_t> min_matches;
  double min_ani = 0;
  std::optional<uint32_t> top;
  std::string rank = "score";
  bool exclude_self = false;
  bool gather = false;

  double min_size_ratio = 0.4;
  std::string prefer;

  // For commands that can do with --stored names alone.
  bool wants_inputs() const {
    return names.empty() || !inputs.paths.empty() || !inputs.lists.empty();
  }
};

}  // namespace demilog::cli
