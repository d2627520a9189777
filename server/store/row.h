// What the databases' wrappers share.
#pragma once

#include <cstdint>
#include <string_view>

namespace demilog::server {

struct Blob {
  std::string_view bytes;
};

// The current row of a query. Its views last until the next row.
class Row {
 public:
  virtual ~Row() = default;

  virtual bool IsNull(int column) const = 0;
  virtual int64_t Integer(int column) const = 0;
  virtual std::string_view Bytes(int column) const = 0;

  uint64_t Unsigned(int column) const { return static_cast<uint64_t>(Integer(column)); }
};

}  // namespace demilog::server
