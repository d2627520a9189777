// Read sets, very large inputs, and sketching on the server.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <filesystem>
#include <fstream>

#include "demilog/core/io/sequence_file.h"
#include "demilog/core/io/sketch_file.h"
#include "tests/e2e/api_fixture.h"
#include "tests/e2e/cli_fixture.h"

namespace demilog::testing {
namespace {

double Number(const std::string& table, const std::string& column) {
  return std::stod(Column(table, column).at(0));
}

class ReadSetTest : public CliTest {
 protected:
  std::string Reads(const std::string& file, uint64_t seed, double depth) const {
    return folder_.Write(file, SimulateFastq(isolate_, seed, depth));
  }

  const std::string isolate_ = RandomBases(1, 100'000);
};

TEST_F(ReadSetTest, UnfilteredRunsOfOneIsolateGetAWarningAndFilteredOnesAgree) {
  const std::string first = Reads("first.fq", 1, 30);
  const std::string second = Reads("second.fq", 2, 30);
  EXPECT_THAT(Try({"add", "raw", first}).err,
              HasSubstr("warning: \"first\" is an unfiltered read set"));
  const Finished raw = Try({"search", "raw", second});
  EXPECT_LT(Number(raw.out, "ani"), 0.96);
  const auto warns = HasSubstr("are unfiltered read sets");
  EXPECT_THAT(raw.err, warns);
  EXPECT_THAT(Try({"compare", "raw", second}).err, warns);
  EXPECT_EQ(Try({"pairs", "raw"}).err, "");
  Run({"add", "raw", second});
  EXPECT_THAT(Try({"pairs", "raw"}).err, warns);
  EXPECT_THAT(Try({"search", "raw", "--stored", "second"}).err, warns);

  EXPECT_THAT(
      Try({"add", "clean", first, "--min-count", "auto"}).err,
      ::testing::AllOf(HasSubstr("first.fq: --min-count auto chose 3"), Not(HasSubstr("warning"))));
  const Finished clean = Try({"search", "clean", second, "--min-count", "3"});
  EXPECT_GT(Number(clean.out, "ani"), 0.999);
  EXPECT_EQ(clean.err, "");
}

TEST_F(ReadSetTest, HitsOfReadsHaveADepthAndNeedNoFilter) {
  const std::string assembly = folder_.Write("assembly.fa", ">x\n" + isolate_);
  Run({"add", "c", assembly});
  const Finished found = Try({"search", "c", Reads("reads.fq", 1, 30)});
  EXPECT_EQ(found.err, "");
  EXPECT_GT(Number(found.out, "ani"), 0.999);
  // 126 of a read's 150 bases start a k-mer, and 78% of those have no error.
  EXPECT_NEAR(Number(found.out, "depth"), 30 * 0.84 * 0.78, 2);
  EXPECT_THAT(Column(Run({"search", "c", assembly}), "depth"), ElementsAre("NA"));
}

TEST_F(ReadSetTest, FilesOfOneSampleAreCountedTogether) {
  const std::string left = Reads("left.fq", 1, 2);
  const std::string right = Reads("right.fq", 2, 2);
  const std::string both = folder_.Write("both.fq", ReadFile(left) + ReadFile(right));
  Run({"add", "c", left, right, "--name", "sample", "--min-count", "2"});
  EXPECT_THAT(Stored(), ElementsAre("sample"));
  EXPECT_THAT(Column(Run({"search", "c", both, "--min-count", "2"}), "jaccard"),
              ElementsAre("1.000000"));

  const std::string finished = folder_.Write("left.tsv", Run({"sketch", left}));
  Run({"add", "mixed", finished, right, "--name", "sample"});
  EXPECT_THAT(Column(Run({"search", "mixed", both}), "jaccard"), ElementsAre("1.000000"));
  ExpectOneLineError(
      {"add", "c", left, folder_.Write("cut.fq", "@r\nACGT\n+\nII"), "--name", "other"},
      "cut.fq: line 4");
  ExpectOneLineError({"add", "c", left, "--name", "x", "--per-record"}, "excludes");
  ExpectOneLineError({"sketch", left, "--min-count", "0"}, "auto or a number");
  ExpectOneLineError({"sketch", left, "--min-count", "500"}, "no k-mer is seen 500 times");
}

TEST_F(CliTest, AFileWithANameThatIsTakenStoresNothing) {
  std::string text;
  AppendSketchFileHeader({}, text);
  for (int i = 0; i < 2000; ++i)
    AppendSketchRecord({absl::StrCat("g", i), {}, RandomSketch(i, 2048, 1e6)}, i, {}, text);
  Run({"add", "c", Genome("g1999.fa", 1)});
  ExpectOneLineError({"add", "c", folder_.Write("many.tsv", text)},
                     "\"g1999\"; use another name, or replace it with --replace");
  EXPECT_THAT(Stored(), ElementsAre("g1999"));
}

// Feeds the program through a named pipe, which it takes for a file.
class PipeTest : public ::testing::Test {
 protected:
  PipeTest() { mkfifo(pipe_.c_str(), 0600); }

  TemporaryFolder folder_;
  const std::string pipe_ = folder_.Path("genome.fa");
};

TEST_F(PipeTest, LongWorkShowsProgressOnlyOnATerminal) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
  ASSERT_TRUE(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
  const std::string other_pipe = folder_.Path("other.fa");
  mkfifo(other_pipe.c_str(), 0600);
  const Process shown("/bin/sh", {"-c", R"(exec "$0" sketch "$1" 2>"$2")",
                                  ProgramFolder() / "demilog", pipe_, ptsname(terminal)});
  Process hidden("demilog", {"sketch", other_pipe});
  std::array feeds = {std::ofstream(other_pipe), std::ofstream(pipe_)};
  for (std::ofstream& feed : feeds) feed << ">x\n" << RandomBases(1, 10'237) << std::flush;
  std::string screen;
  EXPECT_TRUE(Eventually([&] {
    for (char byte = 0; read(terminal, &byte, 1) == 1;) screen += byte;
    return std::ranges::count(screen, 'R') >= 3;
  }));
  EXPECT_THAT(screen, HasSubstr("\rReading 10 KiB"));
  feeds[0].close();
  EXPECT_EQ(hidden.Wait().err, "");
  close(terminal);
}

using LargeInputTest = PipeTest;

TEST_F(LargeInputTest, AThreeGigabaseLineTakesLittleMemory) {
  const PeakMeter peak;
  Process sketching = peak.Start("demilog", {"sketch", pipe_});
  const std::string bases = RandomBases(1, 3'000'000);
  {
    std::ofstream feed(pipe_);
    feed << ">chromosome\n";
    for (int i = 0; i < 1000; ++i) feed << bases;
  }
  const Finished finished = sketching.Wait();
  EXPECT_THAT(finished.out, HasSubstr("#bases\t3000000000\n")) << finished.err;
  EXPECT_LT(peak.bytes(), 200e6);
  RecordProperty("peak_bytes", absl::StrCat(peak.bytes()));
}

TEST_F(LargeInputTest, AFolderOf300000FilesNeedsFewDescriptors) {
  std::string original;
  for (int i = 0; i < 300'000; ++i) {
    const std::string name = absl::StrCat("in/g", i, ".fa");
    if (i % 1000 == 0) {
      original = folder_.Write(name, ">x\n" + RandomBases(i, 100));
    } else {
      std::filesystem::create_hard_link(original, folder_.Path(name));
    }
  }
  const std::string descriptors = absl::StrCat(16 + AvailableCores());
  const Finished finished =
      Process("/bin/sh",
              {"-c", R"(ulimit -n "$2"; "$0" sketch --buckets 256 "$1" | grep -c '^#id')",
               ProgramFolder() / "demilog", folder_.Path("in"), descriptors})
          .Wait();
  EXPECT_EQ(finished.out, "300000\n") << finished.err;
}

class SketchSequencesTest : public ApiTest {
 protected:
  absl::StatusOr<v1::SketchSequencesResponse> Send(const v1::SketchingOptions& options,
                                                   std::string_view file,
                                                   size_t piece = 1 << 20) const {
    bool is_first = true;
    return client_.SketchSequences([&]() -> std::optional<v1::SketchSequencesRequest> {
      if (file.empty() && !is_first) return std::nullopt;
      v1::SketchSequencesRequest request;
      if (std::exchange(is_first, false)) *request.mutable_options() = options;
      request.set_data(file.substr(0, piece));
      file.remove_prefix(request.data().size());
      return request;
    });
  }

  static void ExpectSketchOf(const std::string& file, const SequenceOptions& options,
                             const v1::SketchSequencesResponse& response) {
    InputStream input = InputStream::FromString(file);
    const NamedSketch expected = Must(SketchSequences(input, options));
    EXPECT_EQ(Must(ParametersOf(response.sketch())), options.parameters);
    EXPECT_TRUE(response.sketch().registers() == AsBytes(expected.registers));
    EXPECT_TRUE(response.sketch().observations() == AsBytes(expected.observations));
    EXPECT_EQ(FromProto(response.labels()), expected.labels);
  }

  static std::string Zstd(const std::string& text) {
    std::string packed(ZSTD_compressBound(text.size()), '\0');
    packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
    return packed;
  }
};

TEST_F(SketchSequencesTest, GivesWhatTheLibraryDoes) {
  const std::string virus = ReadFile(ExampleFile("genomes/virus_dwv.fa"));
  v1::SketchingOptions options;
  ExpectSketchOf(virus, {}, Must(Send(options, virus, 7)));
  options.set_ambiguous(v1::AMBIGUOUS_RULE_BBTOOLS);
  options.mutable_parameters()->set_k(21);
  ExpectSketchOf(virus, {.parameters = {.k = 21}, .window_rule = WindowRule::kBbtools},
                 Must(Send(options, Zstd(virus), 100)));

  const std::string genome = RandomBases(1, 400'000);
  const std::string reads = SimulateFastq(genome, 1, 25);
  InputStream start = InputStream::FromString(">start\n" + genome.substr(0, 200'000));
  SequenceOptions expected = {.blacklist = Must(ReadBlacklist(start, 25))};
  expected.parameters.blacklist_digest = expected.blacklist.digest();
  auto create = Request<v1::CreateCollectionRequest>();
  create.set_blacklist(expected.blacklist.bytes());
  Must(client_.CreateCollection(create));
  options.Clear();
  options.set_collection("c");
  ExpectSketchOf(reads, expected, Must(Send(options, reads)));
  EXPECT_EQ(server_->Metric("demilog_kernel_seconds_total") > 0,
            Must(client_.GetStatus()).device() != "cpu");
  options.set_auto_min_count(true);
  expected.sketcher.min_count.reset();
  ExpectSketchOf(reads, expected, Must(Send(options, reads)));
}

TEST_F(SketchSequencesTest, BadFilesAndTooMuchWorkAreRefused) {
  Restart({"--max-sequence-bytes", "1M"});
  EXPECT_THAT(Send({}, ""), Fails(Code::kInvalidArgument, "empty"));
  EXPECT_THAT(Send({}, ">p\nACGT\nMEEP\n"), Fails(Code::kInvalidArgument, "line 3"));
  EXPECT_THAT(Send({}, "#k\t25\n"), Fails(Code::kInvalidArgument, "only FASTA and FASTQ"));
  const std::string packed = Zstd(">x\n" + RandomBases(1, 9000));
  EXPECT_THAT(Send({}, packed.substr(0, 900)), Fails(Code::kDataLoss, "truncated"));
  EXPECT_THAT(Send({}, Zstd(">x\n" + std::string(50'000'000, 'A'))),
              Fails(Code::kResourceExhausted, "--max-sequence-bytes"));
  EXPECT_THAT(Send({}, std::string("\x28\xb5\x2f\xfd\x00\xa8\x01\x00\x00", 9)),
              Fails(Code::kInvalidArgument, "window above the limit of 128 MiB"));
  EXPECT_THAT(Send(Request<v1::SketchingOptions>(), packed),
              Fails(Code::kNotFound, "no collection"));

  Restart({"--max-sketch-streams", "1"});
  grpc::ClientContext context;
  v1::SketchSequencesResponse response;
  const auto stub = NewStub();
  const auto slow = stub->SketchSequences(&context, &response);
  grpc::ClientContext after;
  v1::GetStatusResponse status;
  stub->GetStatus(&after, {}, &status);
  EXPECT_THAT(Send({}, packed), Fails(Code::kResourceExhausted, "--max-sketch-streams of 1"));
  context.TryCancel();
  EXPECT_TRUE(Eventually([&] { return Send({}, packed).ok(); }));
}

}  // namespace
}  // namespace demilog::testing
