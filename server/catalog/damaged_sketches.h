#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace demilog::server {

// The live sketches of a collection that failed their checksums. Thread-safe.
class DamagedSketches {
 public:
  void Add(uint64_t ordinal, const std::string& name) {
    const std::lock_guard lock(mutex_);
    names_[ordinal] = name;
  }

  // Says whether it was one.
  bool Remove(uint64_t ordinal) {
    const std::lock_guard lock(mutex_);
    return names_.erase(ordinal) > 0;
  }

  bool Contains(std::string_view name) const {
    const std::lock_guard lock(mutex_);
    return std::ranges::any_of(names_, [&](const auto& entry) { return entry.second == name; });
  }

  size_t size() const {
    const std::lock_guard lock(mutex_);
    return names_.size();
  }

 private:
  mutable std::mutex mutex_;
  std::map<uint64_t, std::string> names_;
};

}  // namespace demilog::server
