#include "demilog/core/io/sequence_file.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "demilog/core/sketch/kmer_filter.h"
#include "demilog/core/sketch/sketcher.h"
#include "demilog/core/util/text.h"

namespace demilog {
namespace {

constexpr std::string_view kCompressionEndings[] = {".gz",  ".gzip", ".bgz", ".bgzf",
                                                    ".bz2", ".xz",   ".zst", ".zstd"};
constexpr std::string_view kSequenceEndings[] = {".fa",  ".fasta", ".fna", ".fas",  ".fsa",
                                                 ".ffn", ".mfa",   ".fq",  ".fastq"};

bool ConsumeEnding(std::string_view& name, std::span<const std::string_view> endings) {
  for (const std::string_view ending : endings) {
    if (name.size() > ending.size() && absl::EndsWithIgnoreCase(name, ending)) {
      name.remove_suffix(ending.size());
      return true;
    }
  }
  return false;
}

std::string_view UncompressedName(std::string_view path) {
  std::string_view name = path.substr(path.rfind('/') + 1);
  while (ConsumeEnding(name, kCompressionEndings)) {
  }
  return name;
}

// Damage to compressed data shows as nonsense before the checksum tells. Reads on a little, so
// that the error names the real cause.
absl::Status RootCause(absl::Status parse_error, InputStream& input) {
  for (size_t skipped = 0; skipped < size_t{32} << 20;) {
    ABSL_ASSIGN_OR_RETURN(const std::string_view bytes, input.Peek());
    if (bytes.empty()) break;
    input.Skip(bytes.size());
    skipped += bytes.size();
  }
  return parse_error;
}

absl::Status Parse(InputStream& input, WindowRule rule, SequenceSink& sink) {
  SequenceParser parser(rule, sink);
  while (true) {
    ABSL_ASSIGN_OR_RETURN(const std::string_view bytes, input.Peek());
    if (bytes.empty()) return parser.Finish();
    if (absl::Status status = parser.Feed(bytes); !status.ok()) return RootCause(status, input);
    input.Skip(bytes.size());
  }
}

// As BBTools writes it: single precision, rounded half up.
std::string FormatGc(const Composition& letters) {
  if (letters.gc == 0) return "0";
  if (letters.gc == letters.unambiguous) return "1";
  const float fraction = static_cast<float>(letters.gc) / static_cast<float>(letters.unambiguous);
  return absl::StrFormat("%.4f", std::floor(static_cast<double>(fraction) * 1e4 + 0.5) / 1e4);
}

// Sketches all that it receives together.
class WholeSink final : public SequenceSink {
 public:
  explicit WholeSink(const SequenceOptions& options)
      : sketcher_(options.parameters, options.blacklist) {}

  absl::Status BeginRecord(std::string_view /*header*/) override {
    ++records_;
    return absl::OkStatus();
  }

  absl::Status AddSequence(std::span<const uint8_t> codes, const Composition& letters) override {
    sketcher_.Add(codes);
    letters_.bases += letters.bases;
    letters_.unambiguous += letters.unambiguous;
    letters_.gc += letters.gc;
    return absl::OkStatus();
  }

  NamedSketch Finish() && {
    NamedSketch sketch = {.registers = std::move(sketcher_).Finish()};
    if (letters_.bases > 0) sketch.labels["bases"] = absl::StrCat(letters_.bases);
    sketch.labels["contigs"] = absl::StrCat(records_);
    if (letters_.unambiguous > 0) sketch.labels["gc"] = FormatGc(letters_);
    return sketch;
  }

 private:
  Sketcher sketcher_;
  Composition letters_;
  uint64_t records_ = 0;
};

class PerRecordSink final : public SequenceSink {
 public:
  PerRecordSink(const SequenceOptions& options,
                const std::function<absl::Status(NamedSketch)>& consume)
      : options_(options), consume_(consume) {}

  absl::Status BeginRecord(std::string_view header) override {
    ABSL_RETURN_IF_ERROR(FinishRecord());
    name_ = ToPlainText(absl::StripAsciiWhitespace(header));
    record_ = std::make_unique<WholeSink>(options_);
    return record_->BeginRecord(header);
  }

  absl::Status AddSequence(std::span<const uint8_t> codes, const Composition& letters) override {
    return record_->AddSequence(codes, letters);
  }

  absl::Status FinishRecord() {
    if (record_ == nullptr) return absl::OkStatus();
    NamedSketch sketch = std::move(*record_).Finish();
    sketch.name = name_;
    return consume_(std::move(sketch));
  }

 private:
  const SequenceOptions& options_;
  const std::function<absl::Status(NamedSketch)>& consume_;
  std::string name_;
  std::unique_ptr<WholeSink> record_;
};

class BlacklistSink final : public SequenceSink {
 public:
  absl::Status BeginRecord(std::string_view /*header*/) override { return absl::OkStatus(); }

  absl::Status AddSequence(std::span<const uint8_t> part, const Composition& /*letters*/) override {
    constexpr size_t kMaxLetters = Blacklist::kMaxKmers * (kMaxK + 1);
    if (codes.size() > kMaxLetters) {
      return absl::InvalidArgumentError(
          absl::StrCat("the blacklist is longer than the limit of ", kMaxLetters, " letters"));
    }
    codes.insert(codes.end(), part.begin(), part.end());
    return absl::OkStatus();
  }

  std::vector<uint8_t> codes;
};

}  // namespace

absl::StatusOr<NamedSketch> SketchSequences(InputStream& input, const SequenceOptions& options) {
  WholeSink sink(options);
  ABSL_RETURN_IF_ERROR(Parse(input, options.window_rule, sink));
  NamedSketch sketch = std::move(sink).Finish();
  if (std::ranges::max(sketch.registers) == 0) {
    return absl::InvalidArgumentError(absl::StrCat("the sketch would be empty: no record has ",
                                                   options.parameters.k, " usable bases in a row"));
  }
  return sketch;
}

absl::Status SketchEachRecord(InputStream& input, const SequenceOptions& options,
                              const std::function<absl::Status(NamedSketch)>& consume) {
  PerRecordSink sink(options, consume);
  ABSL_RETURN_IF_ERROR(Parse(input, options.window_rule, sink));
  return sink.FinishRecord();
}

absl::StatusOr<Blacklist> ReadBlacklist(InputStream& input, int k) {
  BlacklistSink sink;
  ABSL_RETURN_IF_ERROR(Parse(input, WindowRule::kSkip, sink));
  std::vector<uint64_t> kmers = FilterKmers(std::move(sink.codes), {.k = k}, UINT64_MAX);
  if (kmers.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the blacklist is empty: no record has ", k, " bases in a row"));
  }
  return Blacklist::FromKmers(std::move(kmers));
}

std::string SketchNameOf(std::string_view path) {
  std::string_view name = UncompressedName(path);
  ConsumeEnding(name, kSequenceEndings);
  return ToPlainText(name);
}

bool HasSequenceEnding(std::string_view path) {
  std::string_view name = UncompressedName(path);
  return ConsumeEnding(name, kSequenceEndings);
}

}  // namespace demilog
