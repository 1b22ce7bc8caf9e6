#pragma once

#include <list>
#include <memory>

#include "kernels/common/threads.hpp"

namespace isakit::kernels {

/// Keeps the values that were used last. One that is evicted lives on for those who still hold it.
template <class Key, class Value>
class BoundedCache {
 public:
  using Handle = std::shared_ptr<const Value>;

  explicit BoundedCache(std::size_t capacity) : capacity_(capacity) {}

  /// make() runs unlocked, so two threads may both make a value; one of them is kept.
  template <class Make>
  Handle get(const Key& key, const Make& make) {
    std::unique_lock lock(fork_safe_mutex());
    if (promote(key)) return entries_.front().second;
    lock.unlock();
    Handle made = make();
    lock.lock();
    if (!promote(key)) entries_.emplace_front(key, std::move(made));
    if (entries_.size() > capacity_) entries_.pop_back();
    return entries_.front().second;
  }

 private:
  bool promote(const Key& key) {
    const auto found = std::find_if(entries_.begin(), entries_.end(),
                                    [&](const auto& entry) { return entry.first == key; });
    if (found == entries_.end()) return false;
    entries_.splice(entries_.begin(), entries_, found);
    return true;
  }

  std::size_t capacity_;
  std::list<std::pair<Key, Handle>> entries_;
};

}  // namespace isakit::kernels
