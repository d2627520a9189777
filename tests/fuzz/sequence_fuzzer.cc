// FASTA and FASTQ, compressed or not: the result must not depend on how the bytes are cut.
#include <string_view>

#include "absl/log/absl_check.h"
#include "absl/status/status_macros.h"
#include "demilog/core/io/decompress.h"
#include "demilog/core/io/sequence_file.h"
#include "demilog/core/util/text.h"
#include "tests/support/trickle.h"

namespace demilog::testing {
namespace {

absl::StatusOr<std::vector<NamedSketch>> Read(std::string_view file, uint8_t choices,
                                              size_t most_at_once) {
  const SequenceOptions options = {
      .parameters = {.k = 1 + choices % 8 * 4, .buckets = 256},
      .window_rule = (choices & 8) != 0 ? WindowRule::kBbtools : WindowRule::kSkip,
      .sketcher = {.min_count = (choices & 16) != 0 ? 2 : 1}};
  ABSL_ASSIGN_OR_RETURN(InputStream input, Decompress(Trickle(std::string(file), most_at_once),
                                                      {.max_window_bits = 20}));
  input.Meter([total = size_t{0}](size_t bytes) mutable {  // Keeps each run short.
    return (total += bytes) < 200'000 ? absl::OkStatus() : absl::ResourceExhaustedError("too long");
  });
  std::vector<NamedSketch> sketches;
  if ((choices & 32) == 0) {
    ABSL_ASSIGN_OR_RETURN(sketches.emplace_back(), SketchSequences(input, options));
    return sketches;
  }
  ABSL_RETURN_IF_ERROR(SketchEachRecord(input, options, [&](NamedSketch sketch) {
    ABSL_CHECK(IsPlainText(sketch.name));
    sketches.push_back(std::move(sketch));
    return absl::OkStatus();
  }));
  return sketches;
}

}  // namespace

// The last byte chooses the options.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const std::string_view file(reinterpret_cast<const char*>(data), size - 1);
  const auto whole = Read(file, data[size - 1], SIZE_MAX);
  const auto cut = Read(file, data[size - 1], 1 + size % 7);
  ABSL_CHECK(IsPlainText(whole.status().message()));
  if (absl::IsResourceExhausted(whole.status()) || absl::IsResourceExhausted(cut.status()))
    return 0;
  ABSL_CHECK(whole.ok() ? whole == cut : !cut.ok()) << whole.status() << " but " << cut.status();
  return 0;
}

}  // namespace demilog::testing
