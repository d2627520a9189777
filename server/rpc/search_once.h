#pragma once

#include <memory>

#include "demilog/server/rpc/backend.h"

namespace demilog::server {

// Appends `part`, whose first result may go on from the last one of `whole`.
void Append(const v1::SearchResponse& part, v1::SearchResponse& whole);

// Gathers all of a search's replies into `response`, and then calls `done`.
void AnswerAtOnce(std::shared_ptr<Job<v1::SearchResponse>> job, v1::SearchResponse* response,
                  ThreadPool& pool, Backend::Done done);

}  // namespace demilog::server
