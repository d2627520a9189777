// Whether the intervals and p-values mean what they say, by seeded simulation.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <random>

#include "demilog/core/sketch/estimates.h"
#include "tests/support/matchers.h"
#include "tests/support/synthetic.h"

namespace demilog::testing {
namespace {

// The sketch of exactly this many k-mers, which matters when a good part of them win buckets.
Registers SketchOfKmers(uint64_t count, std::mt19937_64& random) {
  const Parameters defaults;
  if (count > 30'000) return RandomSketch(random(), defaults.buckets, static_cast<double>(count));
  const Scoring scoring = defaults.scoring();
  Registers registers(defaults.buckets);
  for (uint64_t i = 0; i < count; ++i) {
    const uint64_t hash = random();
    uint16_t& best = registers[hash % defaults.buckets];
    best = std::max(best, scoring.Score(hash));
  }
  return registers;
}

struct Coverage {
  double share = 0;
  double expected_equal = 0;
  double expected_unequal = 0;  // On the smaller side.
};

Coverage Simulate(double smaller, double larger, double identity, std::mt19937_64& random) {
  constexpr int kTrials = 1500;
  const Parameters defaults;
  const double shared = std::round(smaller * std::pow(identity, defaults.k));
  const double exact_ani = std::pow(shared / smaller, 1.0 / defaults.k);
  int covered = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    Registers a = SketchOfKmers(shared, random);
    Registers b = a;
    MergeInto(a, SketchOfKmers(smaller - shared, random));
    MergeInto(b, SketchOfKmers(larger - shared, random));
    const Estimates estimates = Estimator{defaults}(
        CompareRegisters(a, b), EstimateCardinality(a, defaults), EstimateCardinality(b, defaults));
    covered += estimates.ani_low <= exact_ani && exact_ani <= estimates.ani_high ? 1 : 0;
    EXPECT_TRUE(estimates.ani_low <= estimates.ani && estimates.ani <= estimates.ani_high);
  }
  const double all = smaller + larger - shared;
  const double winners = -std::expm1(-all / defaults.buckets) * defaults.buckets;
  return {static_cast<double>(covered) / kTrials, winners * shared / all,
          winners * (smaller - shared) / all};
}

using CoverageTest = ::testing::TestWithParam<std::pair<double, double>>;

INSTANTIATE_TEST_SUITE_P(Sizes, CoverageTest,
                         ::testing::Values(std::pair(5e3, 5e3), std::pair(5e3, 15e3),
                                           std::pair(5e3, 5e6), std::pair(5e4, 5e4),
                                           std::pair(5e4, 5e6), std::pair(4e6, 5e6),
                                           std::pair(5e6, 1e8), std::pair(1e8, 1e8)));

TEST_P(CoverageTest, TheIntervalHoldsTheExactAniAsOftenAsItSays) {
  const auto [smaller, larger] = GetParam();
  std::mt19937_64 random(static_cast<uint64_t>(smaller + larger));
  for (const double identity :
       {0.8, 0.83, 0.9, 0.95, 0.99, 0.999, 0.9995, 0.9998, 0.9999, 0.99999}) {
    const Coverage coverage = Simulate(smaller, larger, identity, random);
    const bool has_enough = std::min(coverage.expected_equal, coverage.expected_unequal) >= 5;
    std::cout << smaller << "\t" << larger << "\t" << identity << "\t" << coverage.share
              << (has_enough ? "\n" : "\tfew registers\n");
    EXPECT_GE(coverage.share, 0.92) << identity;
    if (has_enough) EXPECT_LE(coverage.share, 0.98) << identity;
  }
}

// Counts are whole numbers, so a p-value is right if that many pairs have it or a lower one.
TEST(PValueTest, IsCalibratedOnUnrelatedSketches) {
  constexpr int kSketches = 250;
  const Parameters defaults;
  std::mt19937_64 random(1);
  for (const auto& [size, other_size] :
       {std::pair(5e3, 5e3), {5e3, 5e4}, {4e6, 4e6}, {4e6, 5e5}, {1e8, 1e8}}) {
    std::vector<Registers> others(kSketches);
    for (Registers& other : others) other = SketchOfKmers(other_size, random);
    std::array<double, 4> reached = {};
    for (int i = 0; i < kSketches; ++i) {
      const Registers query = SketchOfKmers(size, random);
      for (const Registers& other : others) {
        const uint32_t equal = CompareRegisters(query, other).equal;
        for (uint32_t least = 1; least < reached.size(); ++least)
          reached[least] += equal >= least ? 1 : 0;
      }
    }
    for (uint32_t equal = 1; equal < reached.size(); ++equal) {
      const double expected =
          kSketches * kSketches * Estimator{defaults}({.equal = equal}, size, other_size).p_value;
      EXPECT_NEAR(reached[equal], expected, 4 * std::sqrt(expected) + 0.02 * expected)
          << size << " " << other_size << " " << equal;
    }
  }
}

}  // namespace
}  // namespace demilog::testing
