#include "demilog/core/io/read_ahead.h"

#include <atomic>

#include "tests/support/matchers.h"
#include "tests/support/process.h"
#include "tests/support/synthetic.h"
#include "tests/support/trickle.h"

namespace demilog::testing {
namespace {

// Fills each buffer until it has given `limit` bytes, and then fails.
class FailingSource final : public ByteSource {
 public:
  FailingSource(size_t limit, std::atomic<size_t>& given) : limit_(limit), given_(given) {}

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    if (given_ == limit_) return absl::DataLossError("damaged");
    const size_t count = std::min(buffer.size(), limit_ - given_);
    given_ += count;
    return count;
  }

 private:
  size_t limit_;
  std::atomic<size_t>& given_;
};

// Up to the end, or an error.
std::string Drain(ByteSource& source, size_t at_once) {
  std::string bytes;
  std::vector<char> buffer(at_once);
  while (const size_t count = source.Read(buffer).value_or(0)) bytes.append(buffer.data(), count);
  return bytes;
}

TEST(ReadAheadTest, GivesTheSameBytesHoweverTheyAreCut) {
  const std::string bytes = RandomBases(1, 5'000'000);
  for (const size_t source_at_once : {1000, 1 << 20}) {
    for (const size_t at_once : {777, 1 << 20}) {
      const auto ahead = ReadAhead(std::make_unique<TrickleSource>(bytes, source_at_once));
      EXPECT_TRUE(Drain(*ahead, at_once) == bytes) << source_at_once << " " << at_once;
      char more[1];
      EXPECT_EQ(ahead->Read(more).value(), 0U);
    }
  }
}

TEST(ReadAheadTest, AnErrorComesAfterTheBytesBeforeIt) {
  std::atomic<size_t> given = 0;
  const auto ahead = ReadAhead(std::make_unique<FailingSource>(3'000'001, given));
  EXPECT_EQ(Drain(*ahead, 4096).size(), 3'000'001U);
  char more[1];
  EXPECT_THAT(ahead->Read(more), Fails(Code::kDataLoss, "damaged"));
}

TEST(ReadAheadTest, StopsAtItsBoundAndCanBeAbandonedThere) {
  std::atomic<size_t> given = 0;
  auto ahead = ReadAhead(std::make_unique<FailingSource>(SIZE_MAX, given));
  EXPECT_TRUE(Eventually([&] { return given >= 2 << 20; }));
  ahead = nullptr;
  EXPECT_EQ(given, 2U << 20);
}

}  // namespace
}  // namespace demilog::testing
