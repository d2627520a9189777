// The calls that use the device. Each checks its request, and fixes the revision that it sees.
#pragma once

#include "demilog/server/rpc/job.h"
#include "demilog/v1/service.pb.h"

namespace demilog::server {

JobOrError<v1::SearchResponse> StartJob(v1::SearchRequest request, const JobContext& context);
JobOrError<v1::CompareResponse> StartJob(v1::CompareRequest request, const JobContext& context);
JobOrError<v1::AllPairsResponse> StartJob(const v1::AllPairsRequest& request,
                                          const JobContext& context);

// Gathers all of a search's replies into `response`, and then calls `done`.
void AnswerAtOnce(std::shared_ptr<Job<v1::SearchResponse>> job, v1::SearchResponse* response,
                  ThreadPool& pool, absl::AnyInvocable<void(absl::Status)> done);

}  // namespace demilog::server
