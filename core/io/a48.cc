#include "demilog/core/io/a48.h"

#include <cstring>
#include <vector>

#include "absl/strings/str_cat.h"
#include "demilog/core/util/text.h"

namespace demilog {
namespace {

constexpr size_t kMaxDigits = 3;
constexpr uint32_t kInvalid = 1 << 16;  // Or more.

// Fields vary in length, so a loop over their bytes would mispredict a branch for most of them.
// These functions have no branch that depends on a field.

// Where each field ends.
std::vector<uint32_t> FindEnds(std::string_view line) {
  std::vector<uint32_t> ends(CountA48Fields(line));
  size_t count = 0;
  for (uint32_t at = 0; at < line.size(); ++at) {
    ends[count] = at;
    count += line[at] == '\t' ? 1 : 0;
  }
  ends[count] = line.size();
  return ends;
}

// The value of the `length` bytes before `end`, which has four readable bytes before it.
uint32_t DecodeField(const char* end, uint32_t length) {
  uint32_t bytes = 0;
  std::memcpy(&bytes, end - sizeof(bytes), sizeof(bytes));
  const auto field = static_cast<uint32_t>(uint64_t{UINT32_MAX} << (32 - 8 * (length % 4)));
  // A byte below '0' borrows, which also sets its high bits.
  const uint32_t digits = (bytes & field) - (0x30303030 & field);
  const bool is_valid = (length - 1 < kMaxDigits) & ((digits & 0xc0c0c0c0) == 0);
  const uint32_t value = digits >> 24 | (digits >> 16 & 63) << 6 | (digits >> 8 & 63) << 12;
  return value | (is_valid ? 0 : kInvalid);
}

}  // namespace

size_t CountA48Fields(std::string_view line) {
  constexpr size_t kBlock = 240;  // Its count fits a byte, so the loop vectorises without widening.
  size_t fields = 1;
  for (size_t at = 0; at < line.size(); at += kBlock) {
    uint8_t tabs = 0;
    for (const char byte : line.substr(at, kBlock)) tabs += byte == '\t' ? 1 : 0;
    fields += tabs;
  }
  return fields;
}

absl::StatusOr<Registers> DecodeA48Line(std::string_view line, uint16_t offset) {
  constexpr std::string_view kPadding = "    ";
  const std::string padded = absl::StrCat(kPadding, line);
  const std::vector<uint32_t> ends = FindEnds(line);
  Registers registers(ends.size());
  uint32_t begin = 0;
  for (size_t i = 0; i < ends.size(); begin = ends[i++] + 1) {
    uint32_t value = DecodeField(padded.data() + kPadding.size() + ends[i], ends[i] - begin);
    value += value != 0 ? offset : 0;
    if (value >= kInvalid) {
      return absl::InvalidArgumentError(absl::StrCat("field ", i + 1, " is not a 16-bit register: ",
                                                     Quote(line.substr(begin, ends[i] - begin))));
    }
    registers[i] = value;
  }
  return registers;
}

void AppendA48Line(RegistersView registers, uint16_t offset, std::string& text) {
  size_t at = text.size();
  text.resize(at + (kMaxDigits + 1) * registers.size());
  char* const out = text.data();
  for (const uint16_t absolute : registers) {
    const uint32_t value = absolute - offset;
    const uint32_t field = (value >> 12 | (value >> 6 & 63) << 8 | (value & 63) << 16) + 0x09303030;
    const uint32_t leading_zeros = (value < 4096 ? 1 : 0) + (value < 64 ? 1 : 0);
    const uint32_t bytes = field >> 8 * leading_zeros;
    std::memcpy(out + at, &bytes, sizeof(bytes));
    at += sizeof(bytes) - leading_zeros;
  }
  text.resize(at);
  text.back() = '\n';
}

}  // namespace demilog
