// Kills servers, replaces sketches and resumes watchers at random. DEMILOG_SEED picks the run.
#include <array>
#include <csignal>
#include <future>
#include <mutex>
#include <random>
#include <thread>

#include "tests/e2e/fleet_fixture.h"
#include "tests/e2e/surveillance_fixture.h"

namespace demilog::testing {
namespace {

// Each watcher's rows, as "ARRIVAL NAME", followed by the number of a standing query.
using Alerts = std::vector<std::string>;

class SurveillanceSoakTest : public FleetTest, public ::testing::WithParamInterface<std::string> {
 protected:
  static constexpr uint32_t kSpecies = 6;

  void SetUp() override {
    const Arguments forgetful = {"--history-seconds", "1"};
    if (GetParam() == "fleet") FleetTest::SetUp();
    if (IsSkipped()) return;
    Add(forgetful);
    if (GetParam() == "fleet") {
      AddShardsAndGateway(2, {}, forgetful);
      entrances_.push_back(3);
    }
    client_ = Patient(0);
    Create(256);
  }

  client::Client Patient(size_t member) const {
    return client::Client({.server = members_[member].server->address(), .waits_for_server = true});
  }
  client::Client AnyEntrance() { return Patient(entrances_[Below(entrances_.size())]); }
  size_t Below(size_t bound) { return random_() % bound; }

  static void Note(const v1::WatchRequest& request, const v1::WatchRow& row, Alerts& alerts) {
    const v1::SketchInfo& arrival = request.queries().empty() ? row.query() : row.reference();
    alerts.push_back(
        absl::StrCat(arrival.arrival(), " ", arrival.name(),
                     request.queries().empty() ? "" : absl::StrCat(" ", row.query_index())));
  }

  // Adds a name, or gives it another genome. The standing queries 0 and 1 are both of species 0.
  void Arrive(const std::string& name) {
    const uint64_t species = Below(kSpecies);
    const Registers genome = Relative(RandomSketch(species, 256, 3e6), random_(), 3e6,
                                      0.5 + 0.1 * static_cast<double>(Below(6)));
    const v1::WriteResult result = Must(PutNamed(AnyEntrance(), {{name, genome}})).results(0);
    const auto stored = genomes_.find(name);
    if (stored != genomes_.end() && stored->second == genome) return;
    genomes_[name] = genome;
    ++arrivals_by_name_[name];
    expected_[0].push_back(absl::StrCat(result.ordinal(), " ", name));
    for (int query = 0; query < 2 && species == 0; ++query)
      expected_[1].push_back(absl::StrCat(result.ordinal(), " ", name, " ", query));
    species_of_[result.ordinal()] = species;
  }

  // An arrival keeps its code, and a first number is never given to a second species.
  void CheckCodes() {
    for (const v1::StoredSketch& sketch : ListLatest(Patient(0))) {
      const v1::SketchInfo& info = sketch.info();
      const std::string code = info.labels().contains("code") ? info.labels().at("code") : "";
      std::string& known = codes_[info.arrival()];
      if (known.empty()) known = code;
      EXPECT_EQ(code, known) << info.name();
      if (code.empty()) continue;
      const uint64_t species = species_of_.at(info.arrival());
      EXPECT_EQ(species_by_number_.try_emplace(std::stoi(code), species).first->second, species)
          << code;
    }
  }

  std::mt19937_64 random_{static_cast<uint64_t>(NumberFromEnvironment("DEMILOG_SEED", 1))};
  std::vector<size_t> entrances_ = {0};  // The members that clients may call.
  std::map<std::string, Registers> genomes_;
  std::map<std::string, int> arrivals_by_name_;
  std::array<Alerts, 2> expected_;           // With no queries, and with the two.
  std::map<uint64_t, uint64_t> species_of_;  // These two are by arrival.
  std::map<uint64_t, std::string> codes_;
  std::map<int, uint64_t> species_by_number_;
};

INSTANTIATE_TEST_SUITE_P(On, SurveillanceSoakTest, ::testing::Values("sqlite", "fleet"),
                         [](const auto& info) { return info.param; });

TEST_P(SurveillanceSoakTest, EveryArrivalIsToldOnceAndEveryCodeLasts) {
  std::array<v1::WatchRequest, 2> resumed = {Request<v1::WatchRequest>(),
                                             Request<v1::WatchRequest>()};
  for (int query = 0; query < 2; ++query)
    resumed[1].add_queries()->set_registers(AsBytes(RandomSketch(0, 256, 3e6)));
  resumed[1].set_min_aligned_ani(0.9);
  std::array<Alerts, 2> heard_in_pieces;
  const auto resume = [&](size_t kind, size_t most) {
    for (const v1::WatchRow& row : Must(CatchUp(AnyEntrance(), resumed[kind], most)))
      Note(resumed[kind], row, heard_in_pieces[kind]);
  };

  // These two stay connected, as far as the kills let them.
  std::mutex mutex;
  std::array<Alerts, 2> heard_live;
  std::vector<std::jthread> watchers;
  for (size_t kind = 0; kind < 2; ++kind) {
    resume(kind, SIZE_MAX);
    v1::WatchRequest request = resumed[kind];
    request.set_stop_at_latest(false);
    watchers.emplace_back(
        [&, kind, request,
         client = Patient(entrances_[kind % entrances_.size()])](const std::stop_token& stop) {
          const absl::Status status = client.Watch(request, [&](const v1::WatchResponse& response) {
            const std::lock_guard lock(mutex);
            for (const v1::WatchRow& row : response.rows()) Note(request, row, heard_live[kind]);
            return stop.stop_requested() ? absl::CancelledError("enough") : absl::OkStatus();
          });
          EXPECT_THAT(status, Fails(Code::kCancelled, "enough"));
        });
  }

  std::vector<std::future<absl::StatusOr<v1::CodeResponse>>> coders;
  for (int step = 0; step < NumberFromEnvironment("DEMILOG_SOAK_STEPS", 300); ++step) {
    const std::string name = absl::StrCat("g", Below(60));
    const size_t choice = Below(100);
    if (choice < 50) {
      Arrive(name);
    } else if (choice < 62) {
      if (genomes_.contains(name)) Must(SetLabel(AnyEntrance(), name, "step", absl::StrCat(step)));
    } else if (choice < 70) {
      Must(RemoveNamed(AnyEntrance(), name));
      genomes_.erase(name);
    } else if (choice < 80) {
      resume(Below(2), Below(12));
    } else if (choice < 88) {
      CheckCodes();
    } else {
      coders.push_back(std::async(std::launch::async, [client = AnyEntrance()] {
        return Whole(client, &client::Client::Code, Request<v1::CodeRequest>());
      }));
      if (choice < 96) continue;
      std::this_thread::sleep_for(std::chrono::milliseconds(Below(30)));
      const size_t victim = Below(members_.size());
      Stop(victim, Below(3) == 0 ? SIGTERM : SIGKILL);
      Resume(victim);
    }
  }
  // A call lists a name twice if it is replaced before the client tries again. But over all the
  // calls, a name gets no more codes than it had arrivals.
  std::map<std::string, int> codes_by_name;
  for (auto& coder : coders) {
    const v1::CodeResponse given = Must(coder.get());
    for (const v1::CodeRow& row : given.rows())
      EXPECT_LE(++codes_by_name[row.name()], arrivals_by_name_[row.name()]) << row.name();
  }
  Must(RunCode(AnyEntrance()));
  CheckCodes();
  EXPECT_THAT(StoredCodes(AnyEntrance()), SizeIs(genomes_.size()));

  for (size_t kind = 0; kind < 2; ++kind) {
    resume(kind, SIZE_MAX);
    EXPECT_EQ(heard_in_pieces[kind], expected_[kind]);
    EXPECT_TRUE(Eventually([&] {
      const std::lock_guard lock(mutex);
      return heard_live[kind].size() >= expected_[kind].size();
    }));
  }
  watchers.clear();
  EXPECT_EQ(heard_live, expected_);
  EXPECT_THAT(expected_[1], Not(IsEmpty()));
}

}  // namespace
}  // namespace demilog::testing
