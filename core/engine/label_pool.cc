#include "demilog/core/engine/label_pool.h"

#include <algorithm>

namespace demilog {

SharedLabel LabelPool::Intern(std::string_view key, std::string_view value) {
  const std::lock_guard lock(state_->mutex);
  if (const auto entry = state_->labels.find({key, value}); entry != state_->labels.end()) {
    if (SharedLabel label = entry->second.lock()) return label;
    state_->labels.erase(entry);  // Its last holder is waiting for the lock, to delete it.
  }
  const auto release = [state = state_](const Label* released) {
    const std::unique_ptr<const Label> label(released);
    const std::lock_guard lock(state->mutex);
    const auto entry = state->labels.find({label->key, label->value});
    if (entry != state->labels.end() && entry->second.expired()) state->labels.erase(entry);
  };
  SharedLabel label(new Label{std::string(key), std::string(value)}, release);
  state_->labels[{label->key, label->value}] = label;
  return label;
}

void LabelFilter::Add(LabelPool& pool, std::string_view key,
                      std::span<const std::string_view> values, bool negated) {
  words_.push_back(2 * values.size() + (negated ? 1 : 0));
  for (const std::string_view value : values) {
    words_.push_back(TagOf(labels_.emplace_back(pool.Intern(key, value))));
  }
  std::ranges::sort(std::span(words_).last(values.size()));
}

}  // namespace demilog
