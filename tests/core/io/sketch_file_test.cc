#include "demilog/core/io/sketch_file.h"

#include <numeric>

#include "absl/status/status_macros.h"
#include "absl/strings/str_replace.h"
#include "demilog/core/io/a48.h"
#include "tests/support/matchers.h"
#include "tests/support/synthetic.h"

namespace demilog::testing {
namespace {

using Records = std::vector<std::pair<NamedSketch, SketchFileHeader>>;

absl::StatusOr<Records> ReadAll(const std::string& text) {
  InputStream input = InputStream::FromString(text);
  SketchFileReader reader(input, Scheme::kBbtools);
  Records records;
  while (true) {
    ABSL_ASSIGN_OR_RETURN(std::optional<EncodedSketch> record, reader.Next());
    if (!record.has_value()) return records;
    records.emplace_back(NamedSketch(), record->header);
    ABSL_ASSIGN_OR_RETURN(records.back().first, std::move(*record).Decode());
  }
}

std::string FileOf(const NamedSketch& sketch, const SketchFileHeader& header = {}) {
  std::string text;
  AppendSketchFileHeader(header, text);
  AppendSketchRecord(sketch, 0, header.parameters, text);
  return text;
}

// A line of 256 fields: these, and then ones.
std::string Line(const std::string& first) {
  std::string line = first;
  while (std::ranges::count(line, '\t') < 255) line += "\t1";
  return line + "\n";
}

TEST(A48Test, EveryValueSurvivesAndKnownOnesAreSpeltRight) {
  Registers all(65536);
  std::iota(all.begin(), all.end(), 0);
  std::string text;
  AppendA48Line(all, 0, text);
  EXPECT_THAT(text, ::testing::AllOf(::testing::StartsWith("0\t1\t"), HasSubstr("\to\t10\t"),
                                     ::testing::EndsWith("\t?oo\n")));
  text.pop_back();
  EXPECT_THAT(DecodeA48Line(text, 0), IsOkAndHolds(all));
}

TEST(A48Test, AnythingElseIsRefused) {
  for (const std::string field :
       {"", "p", "/", "1 ", "@00", "0001", "10000", "1\xb1", "/1", "1,2"}) {
    EXPECT_THAT(DecodeA48Line("1\t" + field + "\t1", 0), Fails(Code::kInvalidArgument, "field 2"))
        << field;
  }
  EXPECT_THAT(DecodeA48Line("?oo", 1), Fails(Code::kInvalidArgument, "16-bit"));
}

TEST(SketchFileTest, ReadsWhatBbtoolsWrites) {
  const std::string file =
      "#k\t31\n#exponent\t6\n#blacklist\ta/b.fa\n#date\t2026-01-01\n\n"
      "#id\t0\n#tid\t562\n#name\tE. "
      "coli\n#future\tx\n#origin\t\n#len\t256\n#haskmers\t1\n#offset\t2\n" +
      Line("0\t10") + Line("2MK8LinRJ") + "#id\t1\n" + Line("?oo");
  for (const std::string& text :
       {file, std::string(kByteOrderMark) + absl::StrReplaceAll(file, {{"\n", "\r\n"}}),
        absl::StrReplaceAll(file, {{"\n", "\t\t\r"}})}) {
    const Records records = Must(ReadAll(text));
    ASSERT_THAT(records, SizeIs(2));
    const auto& [first, header] = records[0];
    EXPECT_EQ(header.parameters, (Parameters{.k = 31, .buckets = 256, .exponent = 6, .seed = 0}));
    EXPECT_EQ(header.blacklist_name, "a/b.fa");
    EXPECT_EQ(first.name, "E. coli");
    EXPECT_EQ(first.labels, (Labels{{"tid", "562"}}));
    EXPECT_THAT(std::span(first.registers).first(3), ElementsAre(0, 2048 + 64, 2048 + 1));
    EXPECT_THAT(records[1].first.labels, IsEmpty());
    EXPECT_EQ(records[1].first.registers[0], 65535);
  }
}

TEST(SketchFileTest, WritingThenReadingLosesNothing) {
  NamedSketch sketch = {"naïve name",
                        {{"tid", "none"}, {"gc", "0.5"}, {"a=b", " c "}, {"flag", ""}},
                        RandomSketch(1, 2048, 5e6)};
  sketch.registers[7] = 3 << 11;  // With an offset of 3, BBTools would lose this one.
  const SketchFileHeader header = {{.seed = -7, .blacklist_digest = std::string(64, 'a')},
                                   "list.fa"};
  const Parameters cuddl = Parameters::DefaultsOf(Scheme::kCuddl);
  const std::string text = FileOf(sketch, header) + FileOf(sketch, {cuddl});
  EXPECT_THAT(text, Not(HasSubstr("#tid"))) << "BBTools could not read it as a number";
  const Records records = Must(ReadAll(text));
  ASSERT_THAT(records, SizeIs(2));
  for (const auto& [read, ignored] : records) {
    EXPECT_EQ(read.name, sketch.name);
    EXPECT_EQ(read.labels, sketch.labels);
    EXPECT_EQ(read.registers, sketch.registers);
  }
  EXPECT_EQ(records[0].second.parameters, header.parameters);
  EXPECT_EQ(records[1].second.parameters, cuddl);
}

TEST(SketchFileTest, DamageIsRefusedWithItsLine) {
  const std::string top = "#k\t25\n#name\ta\n";
  EXPECT_THAT(ReadAll(top), Fails(Code::kDataLoss, "truncated"));
  EXPECT_THAT(ReadAll(top + "#len\t512\n" + Line("1")), Fails(Code::kDataLoss, "line 4"));
  EXPECT_THAT(ReadAll(top + "#name\tb\n" + Line("1")),
              Fails(Code::kDataLoss, "\"a\" has no registers"));
  EXPECT_THAT(ReadAll(top + "#haskmers\t1\n" + Line("1")), Fails(Code::kDataLoss, "#haskmers"));
  EXPECT_THAT(ReadAll(top + "1\t1\t1\n"), Fails(Code::kInvalidArgument, "power of two"));
  EXPECT_THAT(ReadAll(top + "#offset\t32\n" + Line("1")),
              Fails(Code::kInvalidArgument, "#offset 32"));
  EXPECT_THAT(ReadAll("#k\ttwenty\n"),
              Fails(Code::kInvalidArgument, "line 1: #k needs a whole number"));
  EXPECT_THAT(ReadAll("#name\ta\n" + Line("1")), Fails(Code::kInvalidArgument, "#k"));
  EXPECT_THAT(ReadAll(top + std::string(5 << 20, '1')), Fails(Code::kInvalidArgument, "limit"));
}

}  // namespace
}  // namespace demilog::testing
