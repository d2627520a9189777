#include "demilog/core/io/read_ahead.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

namespace demilog {
namespace {

constexpr size_t kBlocks = 8;
constexpr size_t kBlockBytes = 256 << 10;

// A ring of blocks. Those from `emptied_` to `filled_` are the reader's, and the rest the thread's.
class AheadSource final : public ByteSource {
 public:
  explicit AheadSource(std::unique_ptr<ByteSource> source) : source_(std::move(source)) {}

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return filled_ > emptied_; });
    lock.unlock();
    const Block& block = blocks_[emptied_ % kBlocks];
    if (block.is_last()) return block.size;
    const size_t count = std::min(buffer.size(), *block.size - position_);
    std::copy_n(block.bytes.data() + position_, count, buffer.data());
    position_ += count;
    if (position_ == *block.size) {
      position_ = 0;
      Advance(emptied_);
    }
    return count;
  }

 private:
  struct Block {
    bool is_last() const { return size.value_or(0) == 0; }

    std::vector<char> bytes;
    absl::StatusOr<size_t> size;
  };

  void Fill(const std::stop_token& stop) {
    for (bool is_over = false; !is_over && !stop.stop_requested();) {
      std::unique_lock lock(mutex_);
      if (!changed_.wait(lock, stop, [this] { return filled_ - emptied_ < kBlocks; })) return;
      lock.unlock();
      Block& block = blocks_[filled_ % kBlocks];
      block.bytes.resize(kBlockBytes);
      block.size = source_->Read(block.bytes);
      is_over = block.is_last();
      Advance(filled_);
    }
  }

  void Advance(size_t& count) {
    const std::lock_guard lock(mutex_);
    ++count;
    changed_.notify_one();
  }

  const std::unique_ptr<ByteSource> source_;
  Block blocks_[kBlocks];
  size_t position_ = 0;  // In the reader's first block.
  std::mutex mutex_;
  std::condition_variable_any changed_;
  size_t filled_ = 0;  // Each side changes its own count, under mutex_.
  size_t emptied_ = 0;
  std::jthread thread_{[this](const std::stop_token& stop) { Fill(stop); }};
};

}  // namespace

std::unique_ptr<ByteSource> ReadAhead(std::unique_ptr<ByteSource> source) {
  return std::make_unique<AheadSource>(std::move(source));
}

}  // namespace demilog
