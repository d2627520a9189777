// More work than the server should take, and clients that misbehave.
#include <list>
#include <thread>

#include "tests/e2e/api_fixture.h"

namespace demilog::testing {
namespace {

using LoadTest = ApiTest;

struct SearchStream {
  explicit SearchStream(Stub& stub) : stream(stub.Search(&context)) {}
  ~SearchStream() { context.TryCancel(); }

  // The status of the request, or else of the stream.
  absl::Status Ask(const v1::SearchRequest& request) const {
    v1::SearchResponse response;
    stream->Write(request);
    return stream->Read(&response) ? FromProto(response.error()) : FromGrpc(stream->Finish());
  }

  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientReaderWriter<v1::SearchRequest, v1::SearchResponse>> stream;
};

TEST_F(LoadTest, StreamsPastTheLimitAreRefusedUntilOneEnds) {
  Restart({"--max-streams", "3"});
  Create(256);
  const auto stub = NewStub();
  std::list<SearchStream> streams;
  for (int i = 0; i < 3; ++i) Must(streams.emplace_back(*stub).Ask(SearchFor(1)));
  EXPECT_THAT(SearchStream(*stub).Ask(SearchFor(1)),
              Fails(Code::kResourceExhausted, "--max-streams of 3"));
  Must(client_.SearchOnce(SearchFor(1)));
  streams.pop_front();
  EXPECT_TRUE(Eventually([&] { return SearchStream(*stub).Ask(SearchFor(1)).ok(); }));
}

TEST_F(LoadTest, AClientWaitsItsTurnWhileTheServerIsBusy) {
  RestartAsPuppet({"--max-streams", "2", "--max-queued-bytes", "1Mi"});
  Create(256);
  Put(10);
  OccupyDevice();
  const client::Client patient({server_->address()});
  const v1::SearchRequest large = SearchFor(200);  // It is admitted only on its own.
  const auto search = [&] {
    return testing::Exchange(patient, &client::Client::Search, {SearchFor(1), large, SearchFor(2)});
  };
  std::vector<std::future<std::vector<v1::SearchResponse>>> searches(3);
  auto deletion = Request<v1::DeleteSketchesRequest>();
  for (int i = 0; i < 5000; ++i)
    deletion.add_deletions()->set_name(std::string(100, 'x') + std::to_string(i));
  auto write = std::async(std::launch::async, [&] { return patient.DeleteSketches(deletion); });
  for (auto& each : searches) each = std::async(std::launch::async, search);
  EXPECT_TRUE(Eventually([&] {
    return server_->Metric(R"(demilog_calls_total{code="RESOURCE_EXHAUSTED",method="Search"})") >
               0 &&
           server_->Metric(R"(demilog_requests_total{code="RESOURCE_EXHAUSTED",method="Search"})") >
               0 &&
           server_->Metric(
               R"(demilog_calls_total{code="RESOURCE_EXHAUSTED",method="DeleteSketches"})") > 0;
  }));
  ReleaseDevice();
  Must(write.get());
  for (auto& each : searches) {
    std::vector<int> results = {0};  // Of each request, and of none after the last.
    for (const v1::SearchResponse& response : each.get()) {
      results.back() += response.results_size();
      if (response.last()) results.push_back(0);
    }
    EXPECT_THAT(results, ElementsAre(1, 200, 2, 0));
  }
}

TEST_F(LoadTest, ARelabelThatWouldHoldTooMuchIsRefused) {
  Restart({"--max-queued-bytes", "4Mi"});
  client_ = client::Client({server_->address()});  // A call may find the last one still counted.
  Create(65536);
  for (int i = 0; i < 2; ++i) Put(20);
  auto request = Request<v1::UpdateLabelsRequest>();
  for (int i = 0; i < 40; ++i) {
    request.add_updates()->set_name(absl::StrCat("g", i));
    request.mutable_updates(i)->add_remove("third");
  }
  EXPECT_THAT(client_.UpdateLabels(request), Fails(Code::kResourceExhausted, "relabel fewer"));
  request.mutable_updates()->DeleteSubrange(0, 20);
  EXPECT_TRUE(Must(client_.UpdateLabels(request)).results(0).changed());
}

TEST_F(LoadTest, ARequestForTooManyPairsIsRefused) {
  Restart({"--max-request-pairs", "1000"});
  Create(256);
  Put(100);
  const auto too_much = Fails(Code::kInvalidArgument, "--max-request-pairs is 1000");
  Must(client_.SearchOnce(SearchFor(10)));
  EXPECT_THAT(client_.SearchOnce(SearchFor(11)), too_much);
  EXPECT_THAT(client_.AllPairs(Request<v1::AllPairsRequest>(), {}), too_much);
  auto matrix = Request<v1::CompareRequest>();
  *matrix.mutable_matrix()->mutable_queries() = SearchFor(11).queries();
  matrix.mutable_matrix()->set_all_references(true);
  EXPECT_THAT(FromProto(Exchange(&client::Client::Compare, {matrix})[0].error()), too_much);
}

TEST_F(LoadTest, AFloodIsRefusedAtOnceAndLeavesNothingBehind) {
  constexpr int kCapacity = 16;  // Each request counts for a little under 1 MiB.
  RestartAsPuppet({"--max-queued-bytes", "16Mi"});
  Create(2048);
  Put(10);
  const v1::SearchRequest request = SearchFor(100);
  const auto stub = NewStub();
  // Sends ten times what can be queued, and returns once most of it has been refused.
  std::list<std::pair<grpc::ClientContext, v1::SearchResponse>> calls;
  std::atomic<int> answered = 0;
  std::atomic<int> refused = 0;
  const auto flood = [&] {
    for (int i = 0; i < 10 * kCapacity; ++i) {
      auto& [context, response] = calls.emplace_back();
      stub->async()->SearchOnce(&context, &request, &response, [&](const grpc::Status& status) {
        if (!status.ok())
          EXPECT_THAT(FromGrpc(status), Fails(Code::kResourceExhausted, "--max-queued-bytes"));
        ++(status.ok() ? answered : refused);
      });
      if (i % kCapacity == 0) Must(client_.GetStatus());
    }
  };

  OccupyDevice();
  const double resident = server_->ResidentBytes();
  for (int round = 1; round <= 6; ++round) {
    flood();
    EXPECT_TRUE(Eventually([&] { return refused >= round * 10 * kCapacity - kCapacity - 1; }))
        << refused;
    EXPECT_LE(server_->Metric("demilog_queued_bytes"), 16 << 20);
  }
  // Keeping the floods would take 400 MB.
  EXPECT_TRUE(kIsSanitized ||
              Eventually([&] { return server_->ResidentBytes() < resident + 100e6; }))
      << server_->ResidentBytes() - resident;
  EXPECT_EQ(answered, 0);
  ReleaseDevice();
  ASSERT_TRUE(Eventually([&] { return answered + refused == std::ssize(calls); }));
  EXPECT_GE(answered, kCapacity);
  EXPECT_TRUE(Eventually([&] { return server_->Metric("demilog_queued_bytes") == 0; }));
  EXPECT_THAT(Must(client_.SearchOnce(request)).results(), SizeIs(100));
}

TEST_F(LoadTest, AClientThatStopsReadingPausesOnlyItself) {
  Restart({"--max-queued-bytes", "32Mi"});
  Create(256);
  Put(2000);
  v1::SearchRequest heavy = SearchFor(200);  // Its answer takes 60 MB.
  heavy.set_top_k(10'000);
  heavy.set_min_matches(0);
  const auto stub = NewStub();
  SearchStream deaf(*stub);
  for (int i = 0; i < 8; ++i) deaf.stream->Write(heavy);
  ASSERT_TRUE(Eventually([&] { return server_->Metric("demilog_queued_bytes") > 16 << 20; }));

  const SearchStream on_the_same_connection(*stub);
  for (int i = 0; i < 50; ++i) Must(on_the_same_connection.Ask(SearchFor(1)));
  Put(1);
  EXPECT_LT(server_->Metric("demilog_queued_bytes"), 20 << 20);
  EXPECT_LT(server_->Metric(R"(demilog_batch_size_sum{kind="search"})"), 50 + 200);
  v1::SearchResponse response;
  ASSERT_TRUE(deaf.stream->Read(&response));
  EXPECT_THAT(response.results(0).hits(), SizeIs(2000));
}

TEST_F(LoadTest, CancelledAndExpiredRequestsNeverReachTheDevice) {
  RestartAsPuppet();
  Create(256);
  Put(10);
  OccupyDevice();
  const auto stub = NewStub();
  Must(client_.GetStatus());
  const auto await_queue_past = [&](double bytes) {
    ASSERT_TRUE(Eventually([&] { return server_->Metric("demilog_queued_bytes") > bytes; }));
  };
  const double occupied = server_->Metric("demilog_queued_bytes");
  {
    const SearchStream cancelled(*stub);
    cancelled.stream->Write(SearchFor(5));
    await_queue_past(occupied);
  }
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::milliseconds(500));
  v1::SearchResponse response;
  EXPECT_EQ(stub->SearchOnce(&context, SearchFor(7), &response).error_code(),
            grpc::StatusCode::DEADLINE_EXCEEDED);
  std::this_thread::sleep_for(std::chrono::milliseconds(300));  // For the server's own timer.
  ReleaseDevice();
  ASSERT_TRUE(Eventually([&] { return server_->Metric("demilog_queued_bytes") == 0; }));
  EXPECT_EQ(server_->Metric(R"(demilog_batch_size_sum{kind="search"})"), 2);
  EXPECT_EQ(server_->Metric(R"(demilog_requests_total{code="CANCELLED",method="SearchOnce"})"), 1);
}

TEST_F(LoadTest, ABusyStreamDoesNotStarveAnother) {
  RestartAsPuppet();
  Create(256);
  Put(10);
  OccupyDevice();
  const auto stub = NewStub();
  v1::SearchRequest full = SearchFor(1024);  // Each takes a whole batch, or more.
  full.set_top_k(1);
  const SearchStream busy(*stub);
  const double occupied = server_->Metric("demilog_queued_bytes");
  for (int i = 0; i < 16; ++i) busy.stream->Write(full);
  ASSERT_TRUE(
      Eventually([&] { return server_->Metric("demilog_queued_bytes") > occupied + 16 * 1.5e6; }));
  const double queued = server_->Metric("demilog_queued_bytes");
  auto lone = std::async(std::launch::async, [&] { return client_.SearchOnce(SearchFor(1)); });
  EXPECT_TRUE(Eventually([&] { return server_->Metric("demilog_queued_bytes") > queued; }));
  folder_.Write("searches", "10");
  EXPECT_EQ(lone.wait_for(std::chrono::seconds(30)), std::future_status::ready);
  ReleaseDevice();
  Must(lone.get());
}

// The client refuses any message over 4 MiB.
TEST_F(LoadTest, TheLongestNamesAndLabelsStillFitInReplies) {
  Create(65536);
  for (int i = 0; i < 30; ++i) {
    auto request = Request<v1::PutSketchesRequest>();
    v1::NewSketch& item = *request.add_sketches();
    item.set_name(absl::StrCat(100 + i, std::string(4093, 'n')));
    for (int label = 0; label < 64; ++label) {
      (*item.mutable_labels())[absl::StrCat(100 + label, std::string(253, 'k'))] =
          std::string(4096, 'v');
    }
    Fill(population_.Genome(0), item.mutable_sketch());
    Must(client_.PutSketches(request));
  }
  auto listing = Request<v1::ListSketchesRequest>();
  listing.set_include_labels(true);
  listing.set_include_registers(true);
  EXPECT_THAT(ListAll(client_, listing), SizeIs(30));
  v1::SearchRequest search = SearchFor(1);
  search.set_top_k(10'000);
  search.set_include_labels(true);
  int hits = 0;
  for (const auto& response : Exchange(&client::Client::Search, {search}))
    hits += response.results(0).hits_size();
  EXPECT_EQ(hits, 30);
  EXPECT_THAT(client_.SearchOnce(search), Fails(Code::kResourceExhausted, "call Search"));
  EXPECT_LT(server_->Get("/metrics").size(), 20'000);
  EXPECT_THAT(server_->Get("/metrics"), Not(HasSubstr("nnnn")));
}

class MemoryTest : public ApiTest {
 protected:
  // A GPU's scratch is part of the budget, and takes a little over 200 MB.
  void RestartWithMegabytes(int megabytes) {
    Restart({"--history-seconds", "1", "--device-memory",
             absl::StrCat(megabytes + (IsGpuRequired() ? 220 : 0), "M")});
  }

  // Returns how many sketches went in. A rebuild takes room for a moment, so one refusal does not
  // mean that the memory is full.
  size_t FillUp() {
    constexpr int kRefusalsInARow = 10;
    int refusals = 0;
    for (int i = 0; i < 1000 && refusals < kRefusalsInARow; ++i) {
      const absl::Status status = TryPut(kRowsPerPut).status();
      refusals = status.ok() ? 0 : refusals + 1;
      if (status.ok()) continue;
      EXPECT_THAT(status, Fails(Code::kResourceExhausted, "--device-memory"));
      stored_.resize(stored_.size() - kRowsPerPut);
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    EXPECT_EQ(refusals, kRefusalsInARow);
    return stored_.size();
  }

  static constexpr size_t kRowsPerPut = 200;
};

TEST_F(MemoryTest, AWriteThatWouldNotFitIsRefusedBeforeItIsStored) {
  RestartWithMegabytes(40);
  Create(256);
  population_.species = UINT32_MAX;  // Relatives would make room by growing into a forest.
  const size_t rows = FillUp();
  EXPECT_GT(rows, 10'000) << "enough to be indexed";
  const v1::GetStatusResponse status = Must(client_.GetStatus());
  EXPECT_EQ(status.sketch_count(), rows);
  EXPECT_LE(status.device_memory_bytes(), status.device_memory_limit_bytes());
  EXPECT_THAT(server_->ErrorsSoFar(), Not(HasSubstr("cannot index")));

  RestartWithMegabytes(40);
  EXPECT_EQ(Must(client_.GetStatus()).sketch_count(), rows);
  EXPECT_EQ(Must(client_.SearchOnce(SearchFor(1))).results(0).hits(0).reference().name(), "g0");
  EXPECT_THAT(TryPut(10 * kRowsPerPut), Fails(Code::kResourceExhausted, "--device-memory"));
  Must(TryDelete(0, rows / 8));  // Too few for ordinary compaction.
  EXPECT_TRUE(Eventually([&] { return TryPut(3 * kRowsPerPut).ok(); }));
  EXPECT_THAT(server_->ErrorsSoFar(), Not(HasSubstr("cannot index")));
}

TEST_F(MemoryTest, ACollectionThatNoLongerFitsCanBeCutDownAndIsThenServed) {
  Create(16384);
  for (int i = 0; i < 8; ++i) Put(100);
  RestartWithMegabytes(8);
  EXPECT_THAT(client_.SearchOnce(SearchFor(1)), Fails(Code::kResourceExhausted, "does not fit"));
  EXPECT_THAT(TryPut(1), Fails(Code::kResourceExhausted, "--device-memory"));
  EXPECT_EQ(server_->Metric("demilog_unloaded_collections"), 1);
  Must(TryDelete(10, 800));
  EXPECT_TRUE(Eventually([&] { return client_.SearchOnce(SearchFor(1)).ok(); }));
  EXPECT_EQ(Must(client_.GetStatus()).sketch_count(), 10);
}

}  // namespace
}  // namespace demilog::testing
