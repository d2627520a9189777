#include "demilog/server/rpc/search_once.h"

#include <utility>

namespace demilog::server {

void Append(const v1::SearchResponse& part, v1::SearchResponse& whole) {
  whole.set_revision(part.revision());
  whole.set_min_matches(part.min_matches());
  for (const v1::QueryResult& result : part.results()) {
    if (result.query_index() == static_cast<uint32_t>(whole.results_size())) whole.add_results();
    whole.mutable_results()->rbegin()->MergeFrom(result);
  }
}

void AnswerAtOnce(std::shared_ptr<Job<v1::SearchResponse>> job, v1::SearchResponse* response,
                  ThreadPool& pool, Backend::Done done) {
  job->Next([job, response, &pool, done = std::move(done)](auto reply) mutable {
    if (!reply.ok()) return done(reply.status());
    Append(*reply->message, *response);
    response->set_last(reply->is_last);
    if (response->ByteSizeLong() > kMaxReplyBytes) {
      return done(absl::ResourceExhaustedError(
          "the hits do not fit in one response of 4 MiB; ask for fewer, or call Search"));
    }
    if (reply->is_last) return done(absl::OkStatus());
    pool.Post([job, response, &pool, done = std::move(done)]() mutable {
      AnswerAtOnce(std::move(job), response, pool, std::move(done));
    });
  });
}

}  // namespace demilog::server
