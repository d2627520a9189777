#include "demilog/server/gateway/shards.h"

#include <algorithm>
#include <atomic>

#include "demilog/core/util/text.h"
#include "demilog/server/access/gatekeeper.h"

namespace demilog::server {

absl::StatusOr<std::unique_ptr<Shards>> Shards::Connect(std::span<const std::string> addresses,
                                                        const Credentials& credentials,
                                                        ThreadPool& pool) {
  grpc::ClientContext trial;
  ABSL_RETURN_IF_ERROR(Authorize(credentials, trial));
  std::unique_ptr<Shards> shards(new Shards(credentials, pool));
  for (const std::string& address : addresses) {
    ABSL_ASSIGN_OR_RETURN(const auto channel, OpenChannel(address, credentials));
    shards->addresses_.push_back(address);
    shards->stubs_.push_back(std::make_unique<Stub>(channel));
  }
  return shards;
}

size_t Shards::OwnerOf(std::string_view name) const { return HashName(name) % size(); }

absl::Status Shards::InParallel(size_t count, absl::FunctionRef<absl::Status(size_t)> body) const {
  std::vector<absl::Status> results(count);
  constexpr size_t kLanes = 8;  // More would take threads from other calls.
  std::atomic<size_t> next = 0;
  pool_.ParallelFor(std::min(count, std::max(size(), kLanes)), [&](size_t /*lane*/) {
    for (size_t i = next++; i < count; i = next++) {
      results[i] = body(i);
      if (!results[i].ok()) next = count;
    }
  });
  absl::Status first;
  for (const absl::Status& result : results) first.Update(result);
  return first;
}

absl::Status Shards::Prepare(size_t shard, const Call& call, grpc::ClientContext& context) const {
  if (*call.cancelled) return absl::CancelledError("the call was cancelled");
  context.set_deadline(call.deadline);
  context.AddMetadata(
      std::string(kShardHeader),
      Shard{static_cast<uint32_t>(shard), static_cast<uint32_t>(size())}.ToString());
  return Authorize(credentials_, context);
}

absl::Status Shards::Explain(size_t shard, const grpc::Status& status) const {
  if (status.ok()) return absl::OkStatus();
  const std::string named = absl::StrCat("shard ", shard, " at ", addresses_[shard], ": ",
                                         ToPlainText(status.error_message()));
  if (IsTransient(status)) return TryAgain(named);
  // The caller's own token is not at fault.
  const bool is_denied = status.error_code() == grpc::StatusCode::UNAUTHENTICATED ||
                         status.error_code() == grpc::StatusCode::PERMISSION_DENIED;
  return is_denied
             ? absl::FailedPreconditionError(named + "; check the gateway's --shard-token-file")
             : FromGrpc(status);
}

}  // namespace demilog::server
