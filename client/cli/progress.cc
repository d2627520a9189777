#include "demilog/cli/progress.h"

#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdio>
#include <utility>

#include "absl/strings/str_cat.h"
#include "demilog/core/util/memory.h"

namespace demilog::cli {
namespace {

constexpr uint64_t kBarWidth = 20;

std::mutex screen_mutex;
size_t drawn_width = 0;  // Guarded by screen_mutex.

void Erase() {
  if (drawn_width == 0) return;
  std::fputs(absl::StrCat("\r", std::string(std::exchange(drawn_width, 0), ' '), "\r").c_str(),
             stderr);
}

}  // namespace

Progress::Progress(std::string title, uint64_t total, Unit unit)
    : title_(std::move(title)), total_(total), unit_(unit) {
  if (IsShown()) thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

bool Progress::IsShown() { return isatty(STDERR_FILENO) == 1; }

std::unique_lock<std::mutex> Progress::Hide() {
  std::unique_lock lock(screen_mutex);
  Erase();
  return lock;
}

void Progress::Run(const std::stop_token& stop) const {
  std::unique_lock lock(screen_mutex);
  std::condition_variable_any sleep;
  for (int pause = 1000;; pause = 200) {
    sleep.wait_for(lock, stop, std::chrono::milliseconds(pause), [] { return false; });
    Erase();
    if (stop.stop_requested()) return;
    const std::string line = Line();
    drawn_width = line.size();
    std::fputs(line.c_str(), stderr);
  }
}

std::string Progress::Line() const {
  const auto amount = [this](uint64_t value) {
    return unit_ == Unit::kBytes ? FormatBytes(value) : absl::StrCat(value);
  };
  const std::string_view unit = unit_ == Unit::kBytes ? "" : " sketches";
  if (total_ == 0) return absl::StrCat(title_, " ", amount(done_), unit);
  const uint64_t done = std::min<uint64_t>(done_, total_);
  std::string bar(done * kBarWidth / total_, '#');
  bar.resize(kBarWidth, '.');
  return absl::StrCat(title_, " [", bar, "] ", done * 100 / total_, "% of ", amount(total_), unit);
}

}  // namespace demilog::cli
