// The parts of requests that several commands build.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "absl/status/status_macros.h"
#include "demilog/cli/inputs.h"
#include "demilog/cli/options.h"
#include "demilog/client/client.h"

namespace demilog::cli {

struct RemoteCollection {
  v1::Collection description;
  Parameters parameters;
  uint64_t revision = 0;

  uint32_t MinMatches(const Options& options) const {
    return options.min_matches.value_or(description.default_min_matches());
  }

  Estimator EstimatorFor(const Options& options) const {
    return {parameters, MinMatches(options), description.sketch_count()};
  }

  // Makes a request read the collection as it was described.
  template <class Request>
  void Pin(Request& request) const {
    request.set_collection(description.name());
    request.mutable_read_at()->set_exact_revision(revision);
  }
};

absl::StatusOr<RemoteCollection> Describe(const client::Client& client, const Options& options,
                                          bool wants_smallest_size = false);

std::string CollectionTitle(const Options& options);

// The command's inputs, to be sketched as the collection's were.
absl::StatusOr<std::unique_ptr<Inputs>> InputsFor(const RemoteCollection& collection,
                                                  const Options& options);

// The command's inputs, with parameters from the options or from the inputs themselves.
absl::StatusOr<std::unique_ptr<Inputs>> InputsForNew(std::string title, const Options& options);

// From arguments of the form KEY=VALUE.
absl::StatusOr<Labels> ParseLabels(std::span<const std::string> arguments);

// From --where. The values that are given for one key are alternatives.
absl::Status ParseFilter(const Options& options,
                         google::protobuf::RepeatedPtrField<v1::LabelCondition>& filter);

// The fields that the requests of Search and AllPairs share.
template <class Request>
absl::StatusOr<Request> RequestWithThresholds(const Options& options) {
  Request request;
  request.set_collection(options.collection);
  if (options.min_matches.has_value()) request.set_min_matches(*options.min_matches);
  request.set_min_ani(options.min_ani);
  ABSL_RETURN_IF_ERROR(ParseFilter(options, *request.mutable_filter()));
  return request;
}

// How much is fetched of each sketch. Each includes those before it.
enum class Detail : uint8_t { kNames, kLabels, kRegisters };

// Goes through the sketches that pass --where, and warns if it lets none pass.
absl::Status ForEachSketch(const client::Client& client, const Options& options, uint64_t revision,
                           Detail detail, const client::Sink<v1::StoredSketch>& visit);

}  // namespace demilog::cli
