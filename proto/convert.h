// Between the API's messages and the types of demilog::core.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "demilog/core/sketch/estimates.h"
#include "demilog/core/sketch/labels.h"
#include "demilog/core/sketch/packed_counts.h"
#include "demilog/core/sketch/parameters.h"
#include "demilog/core/sketch/registers.h"
#include "demilog/v1/types.pb.h"
#include "grpcpp/support/status.h"

namespace demilog {

void ToProto(const Parameters& parameters, v1::Parameters* proto);
void ToProto(const Parameters& parameters, RegistersView registers, v1::Sketch* proto);
void ToProto(const pairwise_counts& counts, v1::Counts* proto);
void ToProto(PackedCounts counts, v1::PackedCounts* proto);
void ToProto(const Estimates& estimates, v1::Estimates* proto);
void ToProto(const absl::Status& status, v1::Error* proto);

// These fill in defaults, and validate.
absl::StatusOr<Parameters> FromProto(const v1::Parameters& proto);
absl::StatusOr<Parameters> ParametersOf(const v1::Sketch& sketch);

// Takes the arrays, which must each hold `pairs` numbers.
absl::StatusOr<PackedCounts> FromProto(v1::PackedCounts&& proto, size_t pairs);

pairwise_counts FromProto(const v1::Counts& proto);
Estimates FromProto(const v1::Estimates& proto);
absl::Status FromProto(const v1::Error& proto);
Labels FromProto(const google::protobuf::Map<std::string, std::string>& proto);

grpc::Status ToGrpc(const absl::Status& status);
absl::Status FromGrpc(const grpc::Status& status);

}  // namespace demilog
