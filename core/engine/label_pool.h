#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "demilog/core/engine/visibility.h"

namespace demilog {

struct Label {
  std::string key;
  std::string value;
};

using SharedLabel = std::shared_ptr<const Label>;

inline Tag TagOf(const SharedLabel& label) { return reinterpret_cast<Tag>(label.get()); }

// Keeps one copy of each label for as long as anything holds it, so its address can be its tag and
// filters compare integers with no risk of a collision. Thread-safe. Labels may outlive the pool.
class LabelPool {
 public:
  SharedLabel Intern(std::string_view key, std::string_view value);

 private:
  struct State {
    std::mutex mutex;
    absl::flat_hash_map<std::pair<std::string_view, std::string_view>, std::weak_ptr<const Label>>
        labels;  // A key views its label.
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

// Conditions on a row's labels, which must all hold.
class LabelFilter {
 public:
  // Asks for `key` to have one of `values`. If `negated`, to have none of them or to be absent.
  void Add(LabelPool& pool, std::string_view key, std::span<const std::string_view> values,
           bool negated);

  // Lasts until the filter changes or is destroyed.
  FilterView view() const { return {words_.data(), static_cast<uint32_t>(words_.size())}; }

 private:
  std::vector<uint64_t> words_;
  std::vector<SharedLabel> labels_;  // Keeps the tags from being reused.
};

}  // namespace demilog
