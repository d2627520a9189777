#include <algorithm>
#include <random>

#include "demilog/core/io/sequence_file.h"
#include "demilog/core/sketch/estimates.h"
#include "tests/support/matchers.h"
#include "tests/support/synthetic.h"

namespace demilog::testing {
namespace {

Registers SketchOf(const std::string& bases, const SequenceOptions& options = {}) {
  InputStream input = InputStream::FromString(">r\n" + bases);
  return Must(SketchSequences(input, options)).registers;
}

std::string ReverseComplement(std::string bases) {
  std::ranges::reverse(bases);
  for (char& base : bases) base = "TGCAN"[std::string_view("ACGTN").find(base)];
  return bases;
}

// A window at a time, with no filter and no SIMD.
Registers PlainSketch(std::string_view bases, const Parameters& parameters) {
  const auto pack = [](std::string_view window) {
    uint64_t kmer = 0;
    for (const char base : window) kmer = kmer * 4 + std::string_view("ACTG").find(base);
    return kmer;
  };
  Registers registers(parameters.buckets);
  for (size_t at = 0; at + parameters.k <= bases.size(); ++at) {
    const std::string window(bases.substr(at, parameters.k));
    if (absl::StrContains(window, 'N')) continue;
    const uint64_t hash =
        parameters.scoring().Hash(std::max(pack(window), pack(ReverseComplement(window))));
    uint16_t& best = registers[hash % parameters.buckets];
    best = std::max(best, parameters.scoring().Score(hash));
  }
  return registers;
}

struct Known {
  std::string window;
  uint32_t bucket = 0;
  uint16_t e5 = 0;
  uint16_t e6 = 0;
};

void ExpectRegister(const Known& known, Parameters parameters, uint16_t score) {
  parameters.k = static_cast<int>(known.window.size());
  Registers expected(2048);
  expected[known.bucket] = score;
  EXPECT_EQ(SketchOf(known.window, {parameters, {}, WindowRule::kBbtools}), expected)
      << known.window;
}

// These values are those of BBTools 40.02. The later ones wrap around.
TEST(SketcherTest, GivesBbtoolsRegistersForKnownWindows) {
  for (const Known& known : {Known{"AAAAAAAAAAAAAAAAAAAAAAAAA", 342, 0x03ac, 0x01d6},
                             {"ACGTACGTACGTACGTACGTACGTA", 227, 0x01c6, 0x00e3},
                             {"AGCTTTTCATTCTGACTGCAACGGG", 1742, 0x06dc, 0x036e},
                             {"NGCTTTTCATTCTGACTGCAACGGG", 1513, 0x1482, 0x0a41},
                             {"TTAATTCACCGCGCTCCTACTATGG", 886, 0x0001, 0x0001},
                             {"GACCCGTGGACCACAACTTACGACA", 1402, 0xf824, 0x7c12},
                             {"GGCATAGAAGGTCCTGTGCCGTAGT", 1550, 0x07ff, 0x8009},
                             {"GAGTTTCGCAAGGGACAATTTCGCG", 1280, 0x0fff, 0x8432},
                             {"AGACGGAGTAATCCTTCTATGTGGCGTAAAT", 2043, 0xafff, 0xd404},
                             {"GGCCTGCGGACCTGCGAATAGACATGGACGC", 1002, 0xb7ff, 0xdbff}}) {
    ExpectRegister(known, {.exponent = 5}, known.e5);
    ExpectRegister(known, {.exponent = 6}, known.e6);
  }
}

TEST(SketcherTest, GivesCuddlRegistersForKnownWindows) {
  const Parameters cuddl = Parameters::DefaultsOf(Scheme::kCuddl);
  for (const Known& known : {Known{"AAAAAAAAAAAAAAAAAAAAAAAAA", 1560, 0, 0x0295},
                             {"ACGTACGTACGTACGTACGTACGTA", 206, 0, 0x006f},
                             {"TTAATTCACCGCGCTCCTACTATGG", 1264, 0, 0x0500},
                             {"AGACGGAGTAATCCTTCTATGTGGCGTAAAT", 626, 0, 0x119c}}) {
    ExpectRegister(known, cuddl, known.e6);
  }
  EXPECT_EQ(cuddl.scoring().Score(0), 0xd7ff);
  EXPECT_EQ(cuddl.scoring().Score(1), 0xd7fe);
}

TEST(SketcherTest, MatchesAPlainSketchOnEitherStrand) {
  std::mt19937 random(1);
  for (int k = 1; k <= kMaxK; k += 3) {
    for (const Scheme scheme : {Scheme::kBbtools, Scheme::kCuddl}) {
      Parameters parameters = Parameters::DefaultsOf(scheme);
      parameters.k = k;
      parameters.buckets = 256;
      parameters.exponent = 5 + k % 2;
      std::string bases = RandomBases(k, 1000 + random() % 100'000);
      for (int i = 0; i < 20; ++i) bases[random() % bases.size()] = 'N';
      const Registers expected = PlainSketch(bases, parameters);
      EXPECT_EQ(SketchOf(bases, {parameters}), expected) << "k " << k;
      EXPECT_EQ(SketchOf(ReverseComplement(bases), {parameters}), expected) << "k " << k;
    }
  }
}

TEST(SketcherTest, TheFilterDropsNoHashThatCouldReachAScore) {
  for (const Parameters& parameters : {Parameters{}, Parameters::DefaultsOf(Scheme::kCuddl)}) {
    const Scoring scoring = parameters.scoring();
    for (uint32_t score = 2; score < 31U << scoring.mantissa_bits; ++score) {
      const uint64_t largest = scoring.LargestHashReaching(score);
      ASSERT_EQ(scoring.Score(largest), score);
      ASSERT_EQ(scoring.Score(largest + 1), score - 1);
    }
  }
}

TEST(SketcherTest, TheWindowRulesDifferOnlyAtAmbiguousLetters) {
  const SequenceOptions bbtools = {.window_rule = WindowRule::kBbtools};
  const std::string left = RandomBases(1, 40);
  const std::string right = RandomBases(2, 40);
  EXPECT_EQ(SketchOf(left + "R" + right), SketchOf(left + "\n>next\n" + right));
  EXPECT_EQ(SketchOf(left + "R" + right, bbtools), SketchOf(left + "C" + right));
  EXPECT_EQ(SketchOf(left + "NN" + right, bbtools), SketchOf(left + "\n>next\nG" + right));
}

TEST(SketcherTest, SeedMinusOneMeansZero) {
  const std::string bases = RandomBases(3, 500);
  EXPECT_EQ(SketchOf(bases, {{.seed = -1}}), SketchOf(bases, {{.seed = 0}}));
  EXPECT_NE(SketchOf(bases, {{.seed = -2}}), SketchOf(bases, {{.seed = 0}}));
}

TEST(SketcherTest, ABlacklistLetsTheRunnerUpWin) {
  const std::string wanted = RandomBases(4, 5000);
  const std::string unwanted = RandomBases(5, 5000);
  InputStream list = InputStream::FromString(">list\n" + ReverseComplement(unwanted));
  const Blacklist blacklist = Must(ReadBlacklist(list, 25));
  EXPECT_EQ(SketchOf(wanted + "N" + unwanted, {{}, blacklist}), SketchOf(wanted));
}

TEST(BlacklistTest, ItsDigestIsTheSha256OfItsSortedKmers) {
  EXPECT_EQ(Must(Blacklist::FromKmers({0, 0})).digest(),
            "af5570f5a1810b7af78caf4bc70a660f0df51e42baf91d4de5b2328de0e83dfc");
  EXPECT_EQ(Must(Blacklist::FromKmers({2, 1})).digest(),
            Must(Blacklist::FromKmers({1, 2})).digest());
  EXPECT_EQ(Blacklist().digest(), "");
  EXPECT_THAT(Blacklist::FromBytes("short"), Fails(Code::kInvalidArgument, "8 bytes"));
}

TEST(RegistersTest, MergingAndFoldingEqualSketchingAgain) {
  const std::string a = RandomBases(6, 20'000);
  const std::string b = RandomBases(7, 3000);
  Registers merged = SketchOf(a);
  MergeInto(merged, SketchOf(b));
  EXPECT_EQ(merged, SketchOf(a + "N" + b));
  EXPECT_EQ(Fold(SketchOf(a, {{.buckets = 16384}}), 2048), SketchOf(a));
}

TEST(RegistersTest, EachBucketFallsInOneClass) {
  const Registers query = {0, 0, 0, 0, 5, 5, 5, 0x8000, 0, 1};
  const Registers reference = {0, 0, 0, 0, 5, 0, 4, 0x7fff, 3, 0xffff};
  EXPECT_EQ(CompareRegisters(query, reference), (pairwise_counts{2, 1, 3, 4}));
  EXPECT_EQ(CompareRegisters(reference, query), (pairwise_counts{2, 1, 3, 4}.mirrored()));
}

TEST(ParametersTest, ValuesOutOfRangeAreNamed) {
  EXPECT_THAT(Validate({.k = 32}), Fails(Code::kInvalidArgument, "from 1 to 31, not 32"));
  EXPECT_THAT(Validate({.buckets = 128}), Fails(Code::kInvalidArgument, "not 128"));
  EXPECT_THAT(Validate({.buckets = 3000}), Fails(Code::kInvalidArgument, "power of two"));
  EXPECT_THAT(Validate({.exponent = 4}), Fails(Code::kInvalidArgument, "5 or 6"));
  EXPECT_THAT(Validate({.scheme = Scheme::kCuddl}), Fails(Code::kInvalidArgument, "seed at 42"));
}

TEST(ParametersTest, OnlyMoreBucketsCanBeMadeToAgree) {
  EXPECT_TRUE(CheckFoldable("a", {.buckets = 4096}, "b", {}).ok());
  EXPECT_THAT(CheckFoldable("a", {.buckets = 1024}, "b", {}),
              Fails(Code::kInvalidArgument, "a has buckets=1024 but b has buckets=2048"));
  EXPECT_THAT(CheckFoldable("a", {.k = 31, .buckets = 4096, .seed = 0}, "b", {}),
              Fails(Code::kInvalidArgument, "a has k=31 seed=0 but b has k=25 seed=12345"));
}

}  // namespace
}  // namespace demilog::testing
