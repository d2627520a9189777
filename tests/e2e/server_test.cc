// Managing sketches, and running the server.
#include "tests/e2e/api_fixture.h"

namespace demilog::testing {
namespace {

using ServerTest = ApiTest;

TEST_F(ServerTest, APagedListingStaysAtOneRevision) {
  Create(256);
  Put(25);
  auto request = Request<v1::ListSketchesRequest>();
  request.set_page_size(10);
  int pages = 0;
  const std::vector<v1::StoredSketch> all = ListAll(client_, request, [&] {
    auto deletion = Request<v1::DeleteSketchesRequest>();
    deletion.add_deletions()->set_name(absl::StrCat("g", 24 - pages++));
    Must(client_.DeleteSketches(deletion));
    Put(1);
  });
  EXPECT_EQ(pages, 3);
  ASSERT_THAT(all, SizeIs(25));
  EXPECT_EQ(all[24].info().name(), "g24");
  request.set_page_token("nonsense");
  EXPECT_THAT(client_.ListSketches(request, {}), Fails(Code::kInvalidArgument, "not a page token"));
}

TEST_F(ServerTest, MergingAndLabellingMakeNewVersions) {
  Create(256);
  Put(3);
  auto merge = Request<v1::MergeSketchesRequest>();
  merge.set_name("g0");
  merge.add_sources()->set_name("g1");
  Fill(stored_[2], merge.add_sources()->mutable_sketch());
  EXPECT_EQ(Must(client_.MergeSketches(merge)).result().ordinal(), 4);
  auto relabel = Request<v1::UpdateLabelsRequest>();
  v1::LabelUpdate& update = *relabel.add_updates();
  update.set_name("g0");
  update.add_remove("third");
  (*update.mutable_set())["note"] = "'); DROP TABLE sketches; --";
  update.set_expected_ordinal(1);
  EXPECT_THAT(client_.UpdateLabels(relabel), Fails(Code::kFailedPrecondition, "ordinal 4"));
  update.set_expected_ordinal(4);
  Must(client_.UpdateLabels(relabel));

  Restart();
  auto get = Request<v1::GetSketchRequest>();
  get.set_name("g0");
  const v1::StoredSketch sketch = Must(client_.GetSketch(get)).sketch();
  MergeInto(stored_[0], stored_[1]);
  MergeInto(stored_[0], stored_[2]);
  EXPECT_TRUE(sketch.sketch().registers() == AsBytes(stored_[0]));
  EXPECT_EQ(sketch.info().ordinal(), 5);
  EXPECT_EQ(FromProto(sketch.info().labels()), FromProto(update.set()));
}

TEST_F(ServerTest, NamesAndLabelsMustBePlainTextWithinLimits) {
  Create(256);
  const auto put = [&](const std::string& name, const std::string& value) {
    auto request = Request<v1::PutSketchesRequest>();
    v1::NewSketch& item = *request.add_sketches();
    item.set_name(name);
    (*item.mutable_labels())["key"] = value;
    Fill(population_.Genome(0), item.mutable_sketch());
    return client_.PutSketches(request);
  };
  EXPECT_THAT(put("", ""), Fails(Code::kInvalidArgument, "empty"));
  EXPECT_THAT(put("a\tb", ""), Fails(Code::kInvalidArgument, "control character"));
  EXPECT_THAT(put(std::string(4097, 'a'), ""), Fails(Code::kInvalidArgument, "limit is 4096"));
  EXPECT_THAT(put("a", "\x1b[2J"), Fails(Code::kInvalidArgument, "\\x1B[2J"));
  EXPECT_EQ(Must(client_.GetStatus()).sketch_count(), 0);
}

TEST_F(ServerTest, ServesHealthAndReflection) {
  const std::string name = "demilog.v1.DemilogService";
  for (const std::string& request : {std::string(), "\x0a\x19" + name}) {
    EXPECT_EQ(Must(CallRaw({server_->address()}, "/grpc.health.v1.Health/Check", request)),
              "\x08\x01")
        << "SERVING";
  }
  const std::string list_services = "\x3a\x01*";
  EXPECT_THAT(
      Must(CallRaw({server_->address()},
                   "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", list_services)),
      HasSubstr(name));
  EXPECT_THAT(server_->Get("/livez"), HasSubstr(" 200 "));
  EXPECT_THAT(server_->Get("/readyz"), HasSubstr(" 200 "));
  EXPECT_THAT(server_->Get("/other"), HasSubstr(" 404 "));
}

TEST_F(ServerTest, MetricsCountWhatHappened) {
  Create(256);
  Put(30);
  auto request = Request<v1::SearchRequest>();
  for (const char* name : {"g1", "g2"}) request.add_queries()->set_name(name);
  v1::SearchRequest bad = request;
  bad.set_collection("other");
  Exchange(&client::Client::Search, {request, bad});
  const std::string metrics = server_->Get("/metrics");
  for (const char* line :
       {R"(demilog_calls_total{code="OK",method="PutSketches"} 1)",
        R"(demilog_calls_total{code="OK",method="Search"} 1)",
        R"(demilog_requests_total{code="NOT_FOUND",method="Search"} 1)",
        R"(demilog_request_duration_seconds_count{method="Search"} 2)",
        R"(demilog_batch_size_sum{kind="search"} 2)",
        R"(demilog_pairs_compared_total{kind="search"} 60)", "demilog_queue_wait_seconds_count 1",
        "demilog_sketches 30", "demilog_collections 1", "demilog_revision 2"}) {
    EXPECT_THAT(metrics, HasSubstr(absl::StrCat("\n", line, "\n")));
  }
  for (const std::string name :
       {"\ndemilog_kernel_seconds_total ", "\ndemilog_device_memory_bytes "}) {
    EXPECT_GT(std::stod(metrics.substr(metrics.find(name) + name.size())), 0) << name;
  }
}

TEST_F(ServerTest, ItRefusesToStartWithAReason) {
  const auto reason = [&](const std::string& store, const std::string& listen,
                          const std::string& device) {
    const Finished finished =
        Process("demilogd", {"--store", folder_.Path(store), "--listen", listen, "--metrics-listen",
                             "127.0.0.1:0", "--device", device})
            .Wait();
    EXPECT_EQ(finished.exit_code, 1);
    return finished.err;
  };
  EXPECT_THAT(reason("store.db", "127.0.0.1:0", "cpu"),
              HasSubstr("another demilogd has this store open"));
  EXPECT_THAT(reason("b.db", server_->address(), "cpu"), HasSubstr("cannot listen on"));
  EXPECT_THAT(reason("b.db", "50051", "cpu"), HasSubstr("HOST:PORT"));
  EXPECT_THAT(reason("b.db", "127.0.0.1:0", "cuda:99"), HasSubstr("GPU"));
  EXPECT_THAT(reason("absent/b.db", "127.0.0.1:0", "cpu"), HasSubstr("No such file"));
}

}  // namespace
}  // namespace demilog::testing
