#include "analysis/input/workers.hpp"

#include <sched.h>

#include <algorithm>

namespace isakit {

Workers::Workers() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) most_threads_ = CPU_COUNT(&allowed);
}

Workers::~Workers() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Workers::wait_for_room(std::uint64_t size) {
  constexpr std::uint64_t least_room = std::uint64_t{16} << 20;
  std::unique_lock lock(mutex_);
  largest_ = std::max(largest_, size);
  const std::uint64_t room = std::max(least_room, largest_ + largest_ / 2);
  changed_.wait(lock, [&] { return in_flight_ + size <= room && jobs_.size() < most_threads_; });
}

void Workers::add(std::uint64_t size, std::function<void()> job) {
  wait_for_room(size);
  const std::lock_guard lock(mutex_);
  in_flight_ += size;
  jobs_.emplace_back(size, std::move(job));
  if (++unfinished_ > threads_.size() && threads_.size() < most_threads_) {
    threads_.emplace_back([this] { work(); });
  }
  changed_.notify_all();
}

void Workers::work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return closing_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    auto [size, job] = std::move(jobs_.front());
    jobs_.pop_front();
    changed_.notify_all();
    lock.unlock();
    job();
    job = nullptr;  // frees the bytes before room is made for more
    lock.lock();
    in_flight_ -= size;
    --unfinished_;
    changed_.notify_all();
  }
}

}  // namespace isakit
