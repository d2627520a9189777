// Walks the answer to a matrix request block by block: along a stripe of rows, then down.
#pragma once

#include <utility>

#include "demilog/proto/convert.h"

namespace demilog::server {

class BlockCursor {
 public:
  // The corner of the next block.
  size_t top() const { return top_; }
  size_t left() const { return left_; }

  // Fills the block at the corner and moves past it, in a matrix of `columns`.
  void Emit(size_t height, size_t length, size_t columns, PackedCounts counts,
            v1::CountBlock& block) {
    block.set_first_row(top_);
    block.set_row_count(height);
    block.set_first_column(left_);
    block.set_column_count(length);
    ToProto(std::move(counts), block.mutable_counts());
    left_ = (left_ + length) % columns;
    if (left_ == 0) top_ += height;
  }

 private:
  size_t top_ = 0;
  size_t left_ = 0;
};

}  // namespace demilog::server
