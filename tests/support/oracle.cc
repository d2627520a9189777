#include "tests/support/oracle.h"

#include <algorithm>
#include <tuple>

namespace demilog::testing {
namespace {

struct Fraction {
  __uint128_t above = 0;
  __uint128_t below = 1;
};

Fraction Wkid(const pairwise_counts& c) {
  return {c.equal, std::max(6U, c.equal + std::min(c.lower, c.higher))};
}

Fraction RankOf(const pairwise_counts& c, Ranking ranking) {
  if (c.equal == 0) return {};
  const Fraction wkid = Wkid(c);
  switch (ranking) {
    case Ranking::kScore:  // Squared, which keeps its order and makes it rational.
      return {wkid.above * wkid.above * c.equal, wkid.below * wkid.below};
    case Ranking::kAni:
      return wkid;
    case Ranking::kJaccard:
      return {c.equal, c.lower + c.equal + c.higher};
    case Ranking::kContainment:
      return {c.equal, c.equal + c.higher};
    case Ranking::kRefContainment:
      return {c.equal, c.equal + c.lower};
    default:
      return {c.equal, 1};
  }
}

}  // namespace

Hits BestHits(Hits rows, const Criteria& criteria) {
  std::erase_if(rows, [&](const Hit& row) {
    const Fraction wkid = Wkid(row.counts);
    return row.counts.equal < criteria.min_matches || row.position < criteria.first ||
           row.position == criteria.excluded ||
           wkid.above << kWkidBits < criteria.min_wkid * wkid.below;
  });
  std::ranges::sort(rows, [&](const Hit& a, const Hit& b) {
    if (criteria.ranking == Ranking::kOrdinal) return a.position < b.position;
    const Fraction x = RankOf(a.counts, criteria.ranking);
    const Fraction y = RankOf(b.counts, criteria.ranking);
    return std::tuple(x.above * y.below, a.counts.equal, b.position) >
           std::tuple(y.above * x.below, b.counts.equal, a.position);
  });
  rows.resize(std::min<size_t>(rows.size(), criteria.top_k));
  return rows;
}

}  // namespace demilog::testing
