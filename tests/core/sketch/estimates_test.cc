#include "demilog/core/sketch/estimates.h"

#include <cmath>

#include "tests/support/matchers.h"
#include "tests/support/synthetic.h"

namespace demilog::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::Optional;

Estimates Estimate(const pairwise_counts& counts, uint32_t min_matches = 8) {
  const Parameters defaults;
  return Estimator{defaults, min_matches, 1000}(counts, 1.6e6, 1.6e6);
}

// BBTools gives the first four, for H. pylori G27 against ELS37.
TEST(EstimatesTest, MatchKnownValues) {
  const Estimates e = Estimate({778, 496, 774, 0});
  EXPECT_NEAR(e.wkid, 0.390551, 1e-6);
  EXPECT_THAT(e.ani, Optional(DoubleNear(0.963091, 1e-6)));
  EXPECT_THAT(e.containment, Optional(DoubleNear(0.390551, 1e-6)));
  EXPECT_THAT(e.completeness, Optional(DoubleNear(0.996860, 1e-6)));
  EXPECT_EQ(e.ref_containment, 496.0 / 1274);
  EXPECT_EQ(e.jaccard, 496.0 / 2048);
  EXPECT_NEAR(e.score, 8.697978, 1e-5);
  // Wilson's interval for 496 of 1,270, out of 1.6 million, is 0.364098 to 0.417664.
  EXPECT_THAT(e.ani_low, Optional(DoubleNear(std::pow(0.364098, 0.04), 1e-6)));
  EXPECT_THAT(e.ani_high, Optional(DoubleNear(std::pow(0.417664, 0.04), 1e-6)));
}

TEST(EstimatesTest, AreAbsentWhereUndefined) {
  const Estimates e = Estimate({.both_empty = 2048});
  EXPECT_FALSE(e.ani || e.ani_low || e.ani_high || e.containment || e.ref_containment ||
               e.completeness || e.jaccard);
  EXPECT_EQ(e.p_value, 1);
  EXPECT_EQ(Estimate({1000, 7, 1041, 0}).ani, std::nullopt);
  EXPECT_NE(Estimate({1000, 8, 1040, 0}).ani, std::nullopt);
  EXPECT_EQ(Estimate({1000, 0, 1048, 0}, 0).ani_low, 0);
}

TEST(EstimatesTest, AFewBucketsDoNotReadAsIdentity) {
  EXPECT_EQ(Estimate({0, 3, 0, 2045}).wkid, 0.5);
  EXPECT_EQ(Estimate({0, 2048, 0, 0}).ani_high, 1);
}

TEST(EstimatesTest, ShortKmersAreSharedByChance) {
  const Parameters short_kmers = {.k = 13};
  EXPECT_GT((Estimator{short_kmers}({.equal = 100}, 4e6, 4e6).p_value), 0.9);
  EXPECT_LT(Estimate({.equal = 100}).p_value, 1e-100);
}

TEST(EstimatesTest, DefaultMinMatchesIsTheFirstCountThatChanceDoesNotReach) {
  EXPECT_EQ(DefaultMinMatches({}), 8);
  for (const Parameters& p : {Parameters{.buckets = 256}, {.buckets = 32768}, {.exponent = 6}}) {
    const uint32_t least = DefaultMinMatches(p);
    EXPECT_LT((Estimator{p}({.equal = least}, 4e6, 4e6).p_value), 1e-9);
    EXPECT_GE((Estimator{p}({.equal = least - 1}, 4e6, 4e6).p_value), 1e-9);
  }
}

TEST(CardinalityTest, IsWithinItsStandardError) {
  EXPECT_EQ(EstimateCardinality(Registers(2048), {}), 0);
  for (const double kmers : {3e3, 5e4, 5e6, 1e9}) {
    const double estimate = EstimateCardinality(RandomSketch(1, 2048, kmers), {});
    EXPECT_NEAR(estimate / kmers, 1, 4 / std::sqrt(2048)) << kmers;
  }
}

TEST(CardinalityTest, TakesTheMiddleOfEachRegistersHashes) {
  // Tier 2 and mantissa 0x482; and tier 5 and mantissa 0x082.
  EXPECT_DOUBLE_EQ(EstimateCardinality(Registers(256, 0x1482), {}),
                   256 / ((2048 + 0x37d + 0.5) / 16384));
  EXPECT_DOUBLE_EQ(EstimateCardinality(Registers(256, 0x1482), {.exponent = 6}),
                   256 / ((1024 + 0x37d + 0.5) / 65536));
}

}  // namespace
}  // namespace demilog::testing
