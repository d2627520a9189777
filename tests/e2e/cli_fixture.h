#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "tests/support/matchers.h"
#include "tests/support/process.h"
#include "tests/support/synthetic.h"

namespace demilog::testing {

// One column of a TSV table.
inline std::vector<std::string> Column(const std::string& table, const std::string& name) {
  std::vector<std::string> column;
  std::optional<size_t> index;
  for (const std::string_view line : absl::StrSplit(table, '\n', absl::SkipEmpty())) {
    const std::vector<std::string> cells = absl::StrSplit(line, '\t');
    if (index.has_value()) column.push_back(cells.at(*index));
    if (!index.has_value()) index = std::ranges::find(cells, name) - cells.begin();
  }
  return column;
}

inline std::string Virus(const std::string& name) {
  return ExampleFile("genomes/virus_" + name + ".fa");
}

class CliTest : public ::testing::Test {
 protected:
  Finished Try(Arguments arguments, const std::string& input = "/dev/null",
               const std::string& output = "") const {
    arguments.insert(arguments.begin(), {"--server", server_.address()});
    return Process("demilog", arguments, input, output).Wait();
  }

  std::string Run(const Arguments& arguments) const {
    const Finished finished = Try(arguments);
    EXPECT_EQ(finished.exit_code, 0) << finished.err;
    return finished.out;
  }

  void ExpectOneLineError(const Arguments& arguments, const std::string& text) const {
    const Finished finished = Try(arguments);
    EXPECT_NE(finished.exit_code, 0);
    EXPECT_EQ(finished.out, "");
    EXPECT_THAT(finished.err, ::testing::AllOf(::testing::StartsWith("error: "), HasSubstr(text)));
    EXPECT_EQ(std::ranges::count(finished.err, '\n'), 1) << finished.err;
  }

  std::string Genome(const std::string& file, uint64_t seed) const {
    return folder_.Write(file, ">x\n" + RandomBases(seed, 3000));
  }

  std::vector<std::string> Stored(const std::string& collection = "c") const {
    return Column(Run({"list", collection}), "name");
  }

  TemporaryFolder folder_;
  Server server_{folder_.Path("store.db")};
};

}  // namespace demilog::testing
