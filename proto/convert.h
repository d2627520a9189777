// Between the API's messages and the types of demilog::core.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "demilog/core/io/named_sketch.h"
#include "demilog/core/sketch/estimates.h"
#include "demilog/core/sketch/labels.h"
#include "demilog/core/sketch/packed_counts.h"
#include "demilog/core/sketch/parameters.h"
#include "demilog/core/sketch/registers.h"
#include "demilog/v1/service.pb.h"
#include "grpcpp/support/status.h"

namespace demilog {

void ToProto(const Parameters& parameters, v1::Parameters* proto);
void ToProto(const Parameters& parameters, RegistersView registers, v1::Sketch* proto);
void ToProto(const Parameters& parameters, const NamedSketch& sketch, v1::Sketch* proto);
void ToProto(const pairwise_counts& counts, v1::Counts* proto);
void ToProto(PackedCounts counts, v1::PackedCounts* proto);
void ToProto(const Estimates& estimates, v1::Estimates* proto);
void ToProto(const absl::Status& status, v1::Error* proto);

// These fill in defaults, and validate.
absl::StatusOr<Parameters> FromProto(const v1::Parameters& proto);
absl::StatusOr<Parameters> ParametersOf(const v1::Sketch& sketch);

// Takes the arrays, which must each hold `pairs` numbers.
absl::StatusOr<PackedCounts> FromProto(v1::PackedCounts&& proto, size_t pairs);

// One pair of an AllPairsResponse.
struct OrdinalPair {
  uint64_t query = 0;
  uint64_t reference = 0;
  pairwise_counts counts;

  bool operator==(const OrdinalPair&) const = default;
};

void ToProto(std::span<const OrdinalPair> pairs, uint32_t buckets, v1::AllPairsResponse* proto);
absl::StatusOr<std::vector<OrdinalPair>> FromProto(v1::AllPairsResponse&& proto);

// Views one of its arrays of ordinals.
std::span<const uint64_t> AsOrdinals(const std::string& bytes);

pairwise_counts FromProto(const v1::Counts& proto);
Estimates FromProto(const v1::Estimates& proto);
absl::Status FromProto(const v1::Error& proto);
Labels FromProto(const google::protobuf::Map<std::string, std::string>& proto);

grpc::Status ToGrpc(const absl::Status& status);
absl::Status FromGrpc(const grpc::Status& status);

}  // namespace demilog
