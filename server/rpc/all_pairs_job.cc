#include <algorithm>
#include <chrono>
#include <deque>
#include <utility>

#include "absl/status/status_macros.h"
#include "demilog/proto/convert.h"
#include "demilog/server/rpc/fields.h"
#include "demilog/server/rpc/jobs.h"

namespace demilog::server {
namespace {

using Clock = std::chrono::steady_clock;

// A reply holds at most one slice's hits and one query's more, at up to 32 bytes each.
constexpr size_t kMaxHitsPerSlice = kFullReplyBytes / 32 - kMaxTopK;

// Slices are sized to take about this long, which is what other requests may have to wait.
constexpr auto kSliceTime = std::chrono::milliseconds(3);
constexpr size_t kMinSliceQueries = 16;

std::string_view AsBytes(const std::vector<uint64_t>& ordinals) {
  return {reinterpret_cast<const char*>(ordinals.data()), ordinals.size() * sizeof(uint64_t)};
}

// Searches for each row among the later ones, taking hits in the order of their rows. A query that
// fills its top-k is searched again from its last hit on, before any later query is reported.
class AllPairsJob final : public Job<v1::AllPairsResponse> {
 public:
  AllPairsJob(JobContext context, View view, const Criteria& criteria, LabelFilter filter)
      : context_(std::move(context)),
        view_(std::move(view)),
        criteria_(criteria),
        filter_(std::move(filter)) {}

  void Next(Deliver deliver) override {
    const bool is_new_slice = slice_.empty();
    std::vector<Query> queries =
        is_new_slice ? StartSlice() : std::vector{QueryFor(slice_.front(), kMaxTopK)};
    if (queries.empty()) return deliver(Render());
    const auto render = [this, is_new_slice, top_k = queries[0].criteria.top_k,
                         start = Clock::now()](std::vector<Hits> results) {
      for (size_t i = 0; i < results.size(); ++i) {
        slice_[i].has_more = results[i].size() == top_k;
        slice_[i].hits = std::move(results[i]);
      }
      if (is_new_slice) ResizeSlices(Clock::now() - start);
      return Render();
    };
    context_.batcher.Submit(
        SearchTask{view_.snapshot, std::move(queries), Then(std::move(deliver), render)},
        context_.cancelled);
  }

 private:
  struct Pending {
    Position query = 0;
    Position resume_at = 0;
    Hits hits;
    bool has_more = false;
  };

  Query QueryFor(const Pending& pending, uint32_t top_k) const {
    Query query = {pending.query, criteria_, view_.revision, filter_.view()};
    query.criteria.first = pending.resume_at;
    query.criteria.top_k = top_k;
    return query;
  }

  std::vector<Query> StartSlice() {
    const uint32_t top_k = std::min<size_t>(kMaxHitsPerSlice / slice_queries_, kMaxTopK);
    std::vector<Query> queries;
    for (const Position row :
         view_.snapshot->NextVisible(cursor_, slice_queries_, view_.revision, filter_.view())) {
      queries.push_back(QueryFor(slice_.emplace_back(row, row + 1), top_k));
    }
    return queries;
  }

  void ResizeSlices(Clock::duration last_time) {
    if (last_time < kSliceTime / 2) slice_queries_ *= 2;
    if (last_time > kSliceTime) slice_queries_ /= 2;
    slice_queries_ =
        std::max(kMinSliceQueries, std::min(slice_queries_, context_.batcher.max_queries()));
  }

  Reply<v1::AllPairsResponse> Render() {
    std::vector<uint64_t> queries;
    std::vector<uint64_t> references;
    std::vector<pairwise_counts> counts;
    for (; !slice_.empty(); slice_.pop_front()) {
      Pending& pending = slice_.front();
      for (const Hit& hit : std::exchange(pending.hits, {})) {
        references.push_back(view_.snapshot->Ordinal(hit.position));
        counts.push_back(hit.counts);
        pending.resume_at = hit.position + 1;
      }
      queries.resize(references.size(), view_.snapshot->Ordinal(pending.query));
      if (pending.has_more) break;
    }
    PackedCounts packed = PackedCounts::For(counts.size(), view_.parameters().buckets);
    for (size_t i = 0; i < counts.size(); ++i) packed.Set(i, counts[i]);

    Reply<v1::AllPairsResponse> reply = {.is_last =
                                             slice_.empty() && cursor_ == view_.snapshot->size()};
    reply.message->set_revision(view_.revision);
    reply.message->set_min_matches(criteria_.min_matches);
    reply.message->set_query_ordinals(AsBytes(queries));
    reply.message->set_reference_ordinals(AsBytes(references));
    ToProto(std::move(packed), reply.message->mutable_counts());
    return reply;
  }

  const JobContext context_;
  const View view_;
  const Criteria criteria_;
  const LabelFilter filter_;
  Position cursor_ = 0;
  size_t slice_queries_ = kMinSliceQueries;
  std::deque<Pending> slice_;
};

}  // namespace

JobOrError<v1::AllPairsResponse> StartJob(const v1::AllPairsRequest& request,
                                          const JobContext& context) {
  ABSL_ASSIGN_OR_RETURN(View view, ResolveView(request, context.catalog));
  Criteria criteria = {.ranking = Ranking::kOrdinal,
                       .min_matches = ResolveMinMatches(request, view)};
  ABSL_ASSIGN_OR_RETURN(criteria.min_wkid, ResolveMinAni(request.min_ani(), view));
  ABSL_ASSIGN_OR_RETURN(LabelFilter filter, ResolveFilter(request.filter(), view));
  return std::make_shared<AllPairsJob>(context, std::move(view), criteria, std::move(filter));
}

}  // namespace demilog::server
