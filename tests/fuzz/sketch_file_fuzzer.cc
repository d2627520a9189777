// Sketch files: whatever is accepted must come back the same from being written and read again.
#include <string_view>

#include "absl/log/absl_check.h"
#include "absl/strings/str_replace.h"
#include "demilog/core/io/sketch_file.h"
#include "demilog/core/util/text.h"
#include "tests/support/trickle.h"

namespace demilog::testing {
namespace {

void CheckRoundTrip(const SketchFileHeader& header, const NamedSketch& sketch) {
  ABSL_CHECK(IsPlainText(sketch.name));
  ABSL_CHECK_EQ(sketch.registers.size(), header.parameters.buckets);
  std::string text;
  AppendSketchFileHeader(header, text);
  AppendSketchRecord(sketch, 0, header.parameters, text);
  InputStream input = InputStream::FromString(text);
  EncodedSketch again = SketchFileReader(input, Scheme::kBbtools).Next().value().value();
  ABSL_CHECK(again.header.parameters == header.parameters);
  ABSL_CHECK(std::move(again).Decode().value() == sketch) << text;
}

}  // namespace

// A record needs at least 256 registers, so a ~ stands for 255 of them.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string registers;
  for (int i = 0; i < 255; ++i) registers += i % 2 == 0 ? "1o\t" : "7\t";
  InputStream input =
      Trickle(absl::StrReplaceAll({reinterpret_cast<const char*>(data), size}, {{"~", registers}}),
              1 + size % 3 * 999);
  SketchFileReader reader(input, Scheme::kBbtools);
  while (true) {
    absl::StatusOr<std::optional<EncodedSketch>> record = reader.Next();
    ABSL_CHECK(IsPlainText(record.status().message()));
    if (!record.ok() || !record->has_value()) return 0;
    const SketchFileHeader header = (*record)->header;
    const absl::StatusOr<NamedSketch> sketch = std::move(**record).Decode();
    ABSL_CHECK(IsPlainText(sketch.status().message()));
    if (sketch.ok()) CheckRoundTrip(header, *sketch);
  }
}

}  // namespace demilog::testing
