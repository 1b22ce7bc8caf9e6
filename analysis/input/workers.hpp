#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace isakit {

/// Runs jobs on as many threads as the process may use. Together the jobs in flight are never much
/// larger than the largest one, so memory follows the largest file and not the number of cores.
class Workers {
 public:
  Workers();
  /// Waits for the jobs.
  ~Workers();
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  /// Waits until there is room for a job of `size` bytes.
  void wait_for_room(std::uint64_t size);

  /// `job` must not throw.
  void add(std::uint64_t size, std::function<void()> job);

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::pair<std::uint64_t, std::function<void()>>> jobs_;
  std::vector<std::thread> threads_;
  std::size_t most_threads_ = 1, unfinished_ = 0;
  std::uint64_t in_flight_ = 0, largest_ = 0;
  bool closing_ = false;
};

}  // namespace isakit
