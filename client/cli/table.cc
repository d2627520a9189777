#include "demilog/cli/table.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace demilog::cli {
namespace {

// On a terminal, columns are as wide as the longest cell that has been seen by then.
constexpr size_t kRowsPerFlush = 1000;

size_t CountCharacters(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xc0) != 0x80; });
}

std::string Decimal(std::optional<double> value) {
  return value.has_value() ? absl::StrFormat("%.6f", *value) : "NA";
}

// Chances span hundreds of orders of magnitude. Subnormal ones upset awk and spreadsheets.
std::string Chance(double value) { return absl::StrFormat("%.6g", value < 1e-300 ? 0 : value); }

}  // namespace

Table::Table(std::span<const Column> columns, Output& output)
    : columns_(columns.begin(), columns.end()), output_(output), widths_(columns.size()) {
  std::vector<std::string>& header = rows_.emplace_back();
  for (const Column& column : columns) header.emplace_back(column.name);
}

absl::Status Table::Print(std::span<const Column> columns,
                          const std::function<absl::Status(Table&)>& fill) {
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<Output> output, Output::Open("-"));
  Table table(columns, *output);
  absl::Status status = fill(table);
  if (status.ok() || table.has_rows_) status.Update(table.Flush());
  status.Update(output->Close());
  return status;
}

absl::Status Table::AddRow(std::vector<std::string> cells) {
  has_rows_ = true;
  rows_.push_back(std::move(cells));
  return rows_.size() < kRowsPerFlush ? absl::OkStatus() : Flush();
}

absl::Status Table::Flush() {
  const std::vector<std::vector<std::string>> rows = std::exchange(rows_, {});
  std::string text;
  if (!output_.is_terminal()) {
    for (const auto& cells : rows) absl::StrAppend(&text, absl::StrJoin(cells, "\t"), "\n");
    return output_.Write(text);
  }
  for (size_t i = 0; i < columns_.size() && !has_flushed_; ++i) {
    if (!columns_[i].is_optional) continue;
    columns_[i].is_main &= std::any_of(rows.begin() + 1, rows.end(),
                                       [&](const auto& cells) { return cells[i] != "NA"; });
  }
  has_flushed_ = true;
  for (const auto& cells : rows) {
    for (size_t i = 0; i < cells.size(); ++i)
      widths_[i] = std::max(widths_[i], CountCharacters(cells[i]));
  }
  for (const auto& cells : rows) AppendAligned(cells, text);
  return output_.Write(text);
}

void Table::AppendAligned(const std::vector<std::string>& cells, std::string& text) const {
  size_t padding = 0;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (!columns_[i].is_main) continue;
    text.append(padding, ' ').append(cells[i]);
    padding = widths_[i] - CountCharacters(cells[i]) + 2;
  }
  text += '\n';
}

std::span<const Column> PairColumns() {
  static constexpr Column kColumns[] = {{"query"},
                                        {"reference"},
                                        {"ani"},
                                        {"ani_low", false},
                                        {"ani_high", false},
                                        {"wkid", false},
                                        {"containment"},
                                        {"ref_containment"},
                                        {"completeness", false},
                                        {"jaccard", false},
                                        {"score", false},
                                        {"p_value", false},
                                        {"e_value", false},
                                        {"query_size", false},
                                        {"ref_size"},
                                        {"lower", false},
                                        {"equal"},
                                        {"higher", false},
                                        {"both_empty", false}};
  return kColumns;
}

std::vector<std::string> PairRow(const Genome& query, const Genome& reference,
                                 const pairwise_counts& counts, const Estimates& estimates) {
  return {query.name,
          reference.name,
          Decimal(estimates.ani),
          Decimal(estimates.ani_low),
          Decimal(estimates.ani_high),
          Decimal(estimates.wkid),
          Decimal(estimates.containment),
          Decimal(estimates.ref_containment),
          Decimal(estimates.completeness),
          Decimal(estimates.jaccard),
          Decimal(estimates.score),
          Chance(estimates.p_value),
          Chance(estimates.e_value),
          FormatSize(query.size),
          FormatSize(reference.size),
          absl::StrCat(counts.lower),
          absl::StrCat(counts.equal),
          absl::StrCat(counts.higher),
          absl::StrCat(counts.both_empty)};
}

std::string FormatSize(double kmers) { return absl::StrFormat("%.0f", kmers); }

}  // namespace demilog::cli
