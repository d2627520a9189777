#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "demilog/cli/output.h"
#include "demilog/core/sketch/estimates.h"

namespace demilog::cli {

struct Column {
  std::string_view name;
  bool is_main = true;       // Whether a terminal shows it,
  bool is_optional = false;  // and then perhaps only if the first rows have a value.
};

// Results on standard output: TSV with a header or, on a terminal, the main columns aligned.
class Table {
 public:
  // Prints the rows that `fill` adds. If it fails before the first, prints nothing.
  static absl::Status Print(std::span<const Column> columns,
                            const std::function<absl::Status(Table&)>& fill);

  // A cell for each column, in plain text.
  absl::Status AddRow(std::vector<std::string> cells);

 private:
  Table(std::span<const Column> columns, Output& output);

  absl::Status Flush();
  void AppendAligned(const std::vector<std::string>& cells, std::string& text) const;

  std::vector<Column> columns_;
  Output& output_;
  std::vector<std::vector<std::string>> rows_;
  std::vector<size_t> widths_;
  bool has_rows_ = false;
  bool has_flushed_ = false;
};

// One side of a pair. Its size is in k-mers.
struct Genome {
  std::string name;
  double size = 0;
};

// The table that every command which compares prints.
std::span<const Column> PairColumns();
std::vector<std::string> PairRow(const Genome& query, const Genome& reference,
                                 const pairwise_counts& counts, const Estimates& estimates);

std::string FormatSize(double kmers);

}  // namespace demilog::cli
