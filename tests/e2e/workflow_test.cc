// Gather and Cluster as calls of the API, and what all workflows share.
#include <algorithm>
#include <numeric>

#include "tests/e2e/fleet_fixture.h"

namespace demilog::testing {
namespace {

using ::testing::HasSubstr;

Registers Mixture(std::span<const Registers> genomes) {
  Registers mixture(genomes.front().size());
  for (const Registers& genome : genomes)
    std::ranges::transform(mixture, genome, mixture.begin(), std::ranges::max);
  return mixture;
}

class WorkflowTest : public ApiTest {
 protected:
  absl::StatusOr<v1::ClusterResponse> Cluster(const v1::ClusterRequest& request) const {
    return Whole(client_, &client::Client::Cluster, request);
  }

  // Each genome's representative, from every pair.
  std::vector<size_t> ClusterByModel(double min_ani, bool to_nearest) const {
    const Parameters parameters = {.buckets = population_.buckets};
    const Estimator estimate = {parameters, DefaultMinMatches(parameters)};
    std::vector<double> sizes(stored_.size());
    for (size_t i = 0; i < sizes.size(); ++i)
      sizes[i] = EstimateCardinality(stored_[i], parameters);
    std::vector<size_t> order(stored_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater(), [&](size_t i) { return sizes[i]; });
    const auto joining_ani = [&](size_t a, size_t b) {
      const double ani =
          estimate(CompareRegisters(stored_[a], stored_[b]), sizes[a], sizes[b]).ani.value_or(0);
      const auto [smaller, larger] = std::minmax(sizes[a], sizes[b]);
      return ani >= min_ani && smaller >= 0.4 * larger ? ani : 0;
    };
    std::vector<size_t> representatives;
    for (const size_t genome : order) {
      const auto takes = [&](size_t other) { return joining_ani(other, genome) > 0; };
      if (std::ranges::none_of(representatives, takes)) representatives.push_back(genome);
    }
    std::vector<size_t> chosen(stored_.size());
    for (size_t i = 0; i < chosen.size(); ++i) {
      chosen[i] = std::ranges::max(representatives, {}, [&](size_t other) {
        return to_nearest ? joining_ani(other, i) : std::ceil(joining_ani(other, i));
      });
    }
    return chosen;
  }

  // Their rows take many responses.
  void PutWithLongNames() {
    Create(256);
    for (int i = 0; i < 4; ++i) Put(500, std::string(4000, 'g'));
  }
};

TEST_F(WorkflowTest, ClustersAreThoseOfAModelForEitherAssignment) {
  Create(1024);
  Put(300);
  auto request = Request<v1::ClusterRequest>();
  request.set_min_ani(0.98);
  std::vector<std::vector<size_t>> outcomes;
  for (const v1::Assignment assignment : {v1::ASSIGNMENT_UNSPECIFIED, v1::ASSIGNMENT_NEAREST}) {
    request.set_assignment(assignment);
    std::vector<size_t>& chosen = outcomes.emplace_back();
    const v1::ClusterResponse response = Must(Cluster(request));
    for (const v1::ClusterRow& row : response.rows())
      chosen.push_back(row.representative().ordinal() - 1);
    EXPECT_EQ(chosen, ClusterByModel(0.98, assignment == v1::ASSIGNMENT_NEAREST));
  }
  EXPECT_NE(outcomes[0], outcomes[1]);
}

TEST_F(WorkflowTest, ClustersAreThoseOfAModelWhenTheOrdinalsHaveGaps) {
  Create(1024);
  Put(400);
  std::vector<uint64_t> ordinals;
  std::vector<Registers> kept;
  for (size_t i = 0; i < stored_.size(); ++i) {
    if (i * i % 11 < 3 || (i > 150 && i < 250)) {
      Must(TryDelete(i, i + 1));
    } else {
      ordinals.push_back(i + 1);
      kept.push_back(stored_[i]);
    }
  }
  stored_ = std::move(kept);

  auto request = Request<v1::ClusterRequest>();
  request.set_min_ani(0.98);
  const v1::ClusterResponse response = Must(Cluster(request));
  std::vector<uint64_t> chosen;
  for (const v1::ClusterRow& row : response.rows())
    chosen.push_back(row.representative().ordinal());
  std::vector<uint64_t> expected;
  for (const size_t i : ClusterByModel(0.98, /*to_nearest=*/false)) expected.push_back(ordinals[i]);
  EXPECT_EQ(chosen, expected);
  EXPECT_NE(chosen, ordinals);
}

TEST_F(WorkflowTest, GatherTakesAStoredOrAWiderSample) {
  population_.species = 1000;
  Create(1024);
  Put(30);
  auto put = Request<v1::PutSketchesRequest>();
  put.add_sketches()->set_name("wide");
  const Registers wide = Population{2048, 1000}.Genome(77);
  Fill(wide, put.mutable_sketches(0)->mutable_sketch());
  Must(client_.PutSketches(put));

  auto request = Request<v1::GatherRequest>();
  request.mutable_sample()->set_name("g7");
  request.set_include_labels(true);
  v1::GatherResponse response = Must(Whole(client_, &client::Client::Gather, request));
  ASSERT_EQ(response.rows_size(), 1);
  EXPECT_EQ(response.rows(0).reference().labels().at("third"), "1");
  EXPECT_EQ(response.rows(0).unique_equal(), 1024U);

  Fill(wide, request.mutable_sample()->mutable_sketch());
  request.mutable_sample()->mutable_sketch()->set_observations(AsBytes(Registers(2048, 9)));
  response = Must(Whole(client_, &client::Client::Gather, request));
  ASSERT_EQ(response.rows_size(), 1);
  EXPECT_EQ(response.rows(0).reference().name(), "wide");
  EXPECT_EQ(response.rows(0).depth(), 9);
}

TEST_F(WorkflowTest, BadRequestsAreRefused) {
  Create(256);
  Put(3);
  auto gather = Request<v1::GatherRequest>();
  const auto try_gather = [&] { return Whole(client_, &client::Client::Gather, gather).status(); };
  EXPECT_THAT(try_gather().message(), HasSubstr("needs a name or a sketch"));
  gather.mutable_sample()->set_name("absent");
  EXPECT_TRUE(absl::IsNotFound(try_gather()));
  Fill(Registers(3), gather.mutable_sample()->mutable_sketch());
  EXPECT_TRUE(absl::IsInvalidArgument(try_gather()));

  auto cluster = Request<v1::ClusterRequest>();
  cluster.set_min_size_ratio(40);
  EXPECT_THAT(Cluster(cluster).status().message(), HasSubstr("min_size_ratio is a fraction"));
  cluster.clear_min_size_ratio();
  cluster.set_collection("absent");
  EXPECT_TRUE(absl::IsNotFound(Cluster(cluster).status()));
}

TEST_F(WorkflowTest, ACallerThatStopsReadingHoldsOneWorkflowUntilItCancels) {
  Restart({"--max-workflows", "1"});
  PutWithLongNames();
  const auto request = Request<v1::ClusterRequest>();
  grpc::ClientContext context;
  const auto stub = NewStub();
  const auto stream = stub->Cluster(&context, request);
  v1::ClusterResponse first;
  ASSERT_TRUE(stream->Read(&first));
  EXPECT_THAT(Cluster(request).status().message(), HasSubstr("--max-workflows of 1"));
  context.TryCancel();
  EXPECT_EQ(stream->Finish().error_code(), grpc::StatusCode::CANCELLED);
  ASSERT_TRUE(Eventually([&] { return server_->Metric("demilog_workflows") == 0; }));
  EXPECT_EQ(Must(Cluster(request)).rows_size(), 2000);
}

TEST_F(WorkflowTest, EachRowComesOnceThoughTheServerIsKilledMidway) {
  const Arguments listen = {"--listen", absl::StrCat("127.0.0.1:", FreePort())};
  Restart(listen);
  PutWithLongNames();
  const client::Client patient({.server = server_->address()});
  std::vector<uint64_t> ordinals;
  Must(patient.Cluster(Request<v1::ClusterRequest>(), [&](const v1::ClusterResponse& response) {
    if (ordinals.empty() && !response.rows().empty()) Restart(listen);
    for (const v1::ClusterRow& row : response.rows()) ordinals.push_back(row.sketch().ordinal());
    return absl::OkStatus();
  }));
  std::vector<uint64_t> expected(stored_.size());
  std::iota(expected.begin(), expected.end(), 1);
  EXPECT_EQ(ordinals, expected);
  EXPECT_TRUE(Eventually(
      [&] { return server_->Metric(R"(demilog_calls_total{code="OK",method="Cluster"})") == 1; }));
}

class ShardedWorkflowTest : public FleetTest {
 protected:
  void Start(uint32_t buckets, size_t count) {
    Add();
    AddShardsAndGateway(3);
    client_ = ClientOf(4);
    Create(buckets);
    for (size_t i = 0; i < count; i += 20) Put(20);
  }
};

TEST_F(ShardedWorkflowTest, AGatewayGivesWhatOneServerDoes) {
  Start(1024, 200);
  auto cluster = Request<v1::ClusterRequest>();
  cluster.set_min_ani(0.98);
  cluster.set_assignment(v1::ASSIGNMENT_NEAREST);
  cluster.set_include_labels(true);
  const v1::ClusterResponse clusters = Must(Whole(ClientOf(0), &client::Client::Cluster, cluster));
  EXPECT_EQ(clusters.rows_size(), 200);
  EXPECT_THAT(Must(Whole(client_, &client::Client::Cluster, cluster)), EqualsProto(clusters));

  auto gather = Request<v1::GatherRequest>();
  Fill(Mixture(std::span(stored_).first(4)), gather.mutable_sample()->mutable_sketch());
  const v1::GatherResponse members = Must(Whole(ClientOf(0), &client::Client::Gather, gather));
  EXPECT_GT(members.rows_size(), 1);
  EXPECT_THAT(Must(Whole(client_, &client::Client::Gather, gather)), EqualsProto(members));
  EXPECT_THAT(Whole(ClientOf(1), &client::Client::Gather, gather).status().message(),
              HasSubstr("read through the gateway"));
}

TEST_F(ShardedWorkflowTest, AGatewayFetchesSketchesInBatches) {
  Start(65536, 60);
  auto request = Request<v1::GetSketchesRequest>();
  request.set_include_registers(true);
  request.add_names("absent");
  for (int i = 59; i >= 0; --i) request.add_names(absl::StrCat("g", i));
  for (const client::Client& client : {client_, ClientOf(0)}) {
    Must(client.DescribeCollection(Request<v1::DescribeCollectionRequest>()));
    const v1::GetSketchesResponse response = Must(client.GetSketches(request));
    ASSERT_GT(response.results_size(), 20);
    EXPECT_LT(response.results_size(), 30);  // Each takes 128 KiB.
    EXPECT_TRUE(absl::IsNotFound(FromProto(response.results(0).error())));
    for (int i = 1; i < response.results_size(); ++i)
      EXPECT_TRUE(response.results(i).sketch().sketch().registers() == AsBytes(stored_[60 - i]));
  }
  const std::string calls = R"(demilog_calls_total{code="OK",method="GetSketches"})";
  for (size_t shard = 1; shard <= 3; ++shard) EXPECT_EQ(members_[shard].server->Metric(calls), 1);
}

}  // namespace
}  // namespace demilog::testing
