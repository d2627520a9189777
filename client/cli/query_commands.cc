#include <algorithm>
#include <deque>
#include <mutex>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "demilog/cli/commands.h"
#include "demilog/cli/read_sets.h"
#include "demilog/cli/requests.h"
#include "demilog/cli/table.h"

namespace demilog::cli {
namespace {

constexpr size_t kQueriesPerRequest = 256;

// Rows are printed by query, so the counts of a whole request are held until they are complete.
constexpr size_t kPairsPerCompareRequest = 4 << 20;

using Operands = google::protobuf::RepeatedPtrField<v1::Operand>;

// Hands queries to the thread that sends requests, and their names to the one that reads responses.
class QueryFeed {
 public:
  // Stored queries go first. `inputs` may be null.
  QueryFeed(const client::Client& client, const Options& options, Inputs* inputs)
      : client_(client), options_(options), stored_(options.names), inputs_(inputs) {}

  // Says whether there were any left.
  bool Fill(size_t most, Operands& operands) {
    std::vector<Genome> queries;
    for (; !stored_.empty() && queries.size() < most; stored_ = stored_.subspan(1)) {
      warning_.BeforeComparingStored(stored_.front(), client_, options_);
      operands.Add()->set_name(queries.emplace_back(stored_.front()).name);
    }
    if (queries.empty() && inputs_ != nullptr) {
      const Parameters& parameters = inputs_->target().sketching.parameters;
      for (const InputSketch& sketch : inputs_->NextBatch(most)) {
        queries.push_back({sketch.name, EstimateCardinality(sketch.registers, parameters)});
        warning_.BeforeComparing(sketch, client_, options_);
        ToProto(parameters, sketch, operands.Add()->mutable_sketch());
      }
    }
    const std::lock_guard lock(mutex_);
    return !unanswered_.emplace_back(std::move(queries)).empty();
  }

  // The queries of the request that this response answers.
  std::vector<Genome> QueriesOf(const auto& response) {
    const std::lock_guard lock(mutex_);
    std::vector<Genome> queries = unanswered_.front();
    if (response.last()) unanswered_.pop_front();
    return queries;
  }

  absl::Status Finish() const { return inputs_ != nullptr ? inputs_->Finish() : absl::OkStatus(); }

 private:
  const client::Client& client_;
  const Options& options_;
  std::span<const std::string> stored_;
  Inputs* inputs_;
  UnfilteredReadsWarning warning_;
  std::mutex mutex_;
  std::deque<std::vector<Genome>> unanswered_;
};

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

absl::Status PrintHits(const v1::SearchResponse& response, std::span<const Genome> queries,
                       Table& table) {
  ABSL_RETURN_IF_ERROR(FromProto(response.error()));
  for (const v1::QueryResult& result : response.results()) {
    ABSL_RETURN_IF_ERROR(FromProto(result.error()));
    const Genome query = {queries[result.query_index()].name, result.query_size()};
    if (result.hits().empty()) Tell(absl::StrCat(query.name, ": no hit"));
    for (const v1::Hit& hit : result.hits()) {
      std::vector<std::string> row =
          PairRow(query, {hit.reference().name(), hit.reference().size()}, FromProto(hit.counts()),
                  FromProto(hit.estimates()));
      row.push_back(hit.has_depth() ? absl::StrCat(hit.depth()) : "NA");
      ABSL_RETURN_IF_ERROR(table.AddRow(std::move(row)));
    }
  }
  return absl::OkStatus();
}

// The stored sketches that counts will refer to, and how to print a pair of them.
class References {
 public:
  References(const RemoteCollection& collection, const Options& options)
      : estimate_{collection.parameters,
                  options.min_matches.value_or(collection.description.default_min_matches()),
                  collection.description.sketch_count()} {}

  absl::Status Fetch(const client::Client& client, const Options& options, uint64_t revision) {
    return ForEachSketch(client, options, revision, Detail::kNames,
                         [&](const v1::StoredSketch& sketch) {
                           ordinals_.push_back(sketch.info().ordinal());
                           genomes_.push_back({sketch.info().name(), sketch.info().size()});
                           return absl::OkStatus();
                         });
  }

  const std::vector<Genome>& genomes() const { return genomes_; }

  size_t IndexOf(uint64_t ordinal) const {
    return std::ranges::lower_bound(ordinals_, ordinal) - ordinals_.begin();
  }

  const Genome& At(uint64_t ordinal) const { return genomes_.at(IndexOf(ordinal)); }

  absl::Status Print(const Genome& query, const Genome& reference, const pairwise_counts& counts,
                     Table& table) const {
    return table.AddRow(
        PairRow(query, reference, counts, estimate_(counts, query.size, reference.size)));
  }

 private:
  Estimator estimate_;
  std::vector<uint64_t> ordinals_;
  std::vector<Genome> genomes_;
};

// Prints a stripe of blocks that lie side by side.
absl::Status PrintStripe(std::span<const Genome> queries, std::span<const PackedCounts> blocks,
                         const References& references, Table& table) {
  for (size_t row = 0; row < queries.size(); ++row) {
    size_t column = 0;
    for (const PackedCounts& block : blocks) {
      const size_t length = block.size() / queries.size();
      for (size_t i = 0; i < length; ++i) {
        ABSL_RETURN_IF_ERROR(references.Print(queries[row], references.genomes().at(column++),
                                              block.Get(row * length + i), table));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Search(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(auto common, RequestWithThresholds<v1::SearchRequest>(options));
  v1::Ranking ranking = v1::RANKING_UNSPECIFIED;
  if (!v1::Ranking_Parse("RANKING_" + absl::AsciiStrToUpper(options.rank), &ranking)) {
    return absl::InvalidArgumentError("there is no ranking " + options.rank);
  }
  common.set_ranking(ranking);
  common.set_top_k(options.top);
  common.set_exclude_self(options.exclude_self);

  const client::Client client(options.connection);
  ABSL_ASSIGN_OR_RETURN(const RemoteCollection collection, Describe(client, options));
  common.mutable_read_at()->set_min_revision(collection.revision);
  std::unique_ptr<Inputs> inputs;
  if (options.wants_inputs()) {
    ABSL_ASSIGN_OR_RETURN(inputs, InputsFor(collection, options));
  }
  QueryFeed feed(client, options, inputs.get());
  const auto next = [&] {
    v1::SearchRequest request = common;
    return feed.Fill(kQueriesPerRequest, *request.mutable_queries())
               ? std::optional(std::move(request))
               : std::nullopt;
  };
  std::vector<Column> columns(PairColumns().begin(), PairColumns().end());
  columns.push_back({.name = "depth", .is_optional = true});
  return Table::Print(columns, [&](Table& table) -> absl::Status {
    ABSL_RETURN_IF_ERROR(client.Search(next, [&](const v1::SearchResponse& response) {
      return PrintHits(response, feed.QueriesOf(response), table);
    }));
    return feed.Finish();
  });
}

absl::Status Compare(const Options& options) {
  const client::Client client(options.connection);
  ABSL_ASSIGN_OR_RETURN(const RemoteCollection collection, Describe(client, options));
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<Inputs> inputs, InputsFor(collection, options));
  References references(collection, options);
  ABSL_RETURN_IF_ERROR(references.Fetch(client, options, collection.revision));
  const size_t columns = references.genomes().size();

  QueryFeed feed(client, options, inputs.get());
  const auto next = [&] {
    v1::CompareRequest request;
    request.set_collection(options.collection);
    request.mutable_read_at()->set_exact_revision(collection.revision);
    request.mutable_matrix()->set_all_references(true);
    const size_t most =
        std::clamp<size_t>(kPairsPerCompareRequest / (columns + 1), 1, kQueriesPerRequest);
    return feed.Fill(most, *request.mutable_matrix()->mutable_queries())
               ? std::optional(std::move(request))
               : std::nullopt;
  };
  return Table::Print(PairColumns(), [&](Table& table) -> absl::Status {
    std::vector<PackedCounts> stripe;
    ABSL_RETURN_IF_ERROR(client.Compare(next, [&](v1::CompareResponse& response) -> absl::Status {
      ABSL_RETURN_IF_ERROR(FromProto(response.error()));
      const std::vector<Genome> queries = feed.QueriesOf(response);
      if (!response.has_block()) return absl::OkStatus();
      v1::CountBlock& block = *response.mutable_block();
      ABSL_ASSIGN_OR_RETURN(stripe.emplace_back(),
                            FromProto(std::move(*block.mutable_counts()),
                                      size_t{block.row_count()} * block.column_count()));
      if (block.first_column() + block.column_count() < columns) return absl::OkStatus();
      return PrintStripe(std::span(queries).subspan(block.first_row(), block.row_count()),
                         std::exchange(stripe, {}), references, table);
    }));
    return feed.Finish();
  });
}

absl::Status Pairs(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(auto request, RequestWithThresholds<v1::AllPairsRequest>(options));
  const client::Client client(options.connection);
  ABSL_ASSIGN_OR_RETURN(const RemoteCollection collection, Describe(client, options));
  request.mutable_read_at()->set_exact_revision(collection.revision);
  References references(collection, options);
  ABSL_RETURN_IF_ERROR(references.Fetch(client, options, collection.revision));
  UnfilteredReadsWarning().BeforePairing(client, options);
  Progress progress("Pairing", references.genomes().size(), Progress::Unit::kSketches);
  return Table::Print(PairColumns(), [&](Table& table) {
    return client.AllPairs(request, [&](v1::AllPairsResponse& response) -> absl::Status {
      ABSL_ASSIGN_OR_RETURN(const std::vector<OrdinalPair> pairs, FromProto(std::move(response)));
      for (const auto& [query, reference, counts] : pairs) {
        ABSL_RETURN_IF_ERROR(
            references.Print(references.At(query), references.At(reference), counts, table));
      }
      if (!pairs.empty()) progress.Set(references.IndexOf(pairs.back().query));
      return absl::OkStatus();
    });
  });
}

}  // namespace demilog::cli
