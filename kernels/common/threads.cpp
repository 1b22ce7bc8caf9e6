#include "kernels/common/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <system_error>
#include <thread>

#include "kernels/common/arguments.hpp"

namespace isakit::kernels {
namespace {

constexpr int max_threads = 1024;

// Each is about 7 microseconds of work: enough to repay a worker that is still spinning.
constexpr double bytes_per_thread = 256e3;
constexpr double cycles_per_thread = 20e3;

// Long enough to bridge the gap between the calls of a loop, and short enough to waste little.
constexpr std::chrono::microseconds spin_time{100};

constexpr Index chunks_per_thread = 16;

/// The CPUs that the calling thread may run on.
class Affinity {
 public:
#ifdef __linux__
  Affinity() { known_ = sched_getaffinity(0, sizeof mask_, &mask_) == 0; }
  int count() const { return known_ ? CPU_COUNT(&mask_) : all_cpus(); }
  bool operator==(const Affinity& other) const { return CPU_EQUAL(&mask_, &other.mask_); }
  void apply(std::thread& thread) const {
    if (known_) pthread_setaffinity_np(thread.native_handle(), sizeof mask_, &mask_);
  }

 private:
  cpu_set_t mask_{};
  bool known_ = false;
#else
  int count() const { return all_cpus(); }
  bool operator==(const Affinity&) const { return true; }
  void apply(std::thread&) const {}

 private:
#endif
  static int all_cpus() {
    return std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
  }
};

int environment_limit() {
  const char* text = std::getenv("OMP_NUM_THREADS");
  if (text == nullptr) return max_threads;
  char* end = nullptr;
  const long limit = std::strtol(text, &end, 10);
  const bool valid = limit > 0 && (*end == '\0' || *end == ',');  // "4,2" is for nested regions
  return valid ? static_cast<int>(std::min<long>(limit, max_threads)) : max_threads;
}

/// One parallel_for. Each thread starts on its own share, so that it meets the same data in
/// repeated calls, and then helps with the others'.
class Job {
 public:
  Job(Index tasks, int threads, const TaskRange& run)
      : run_(run), shares_(threads), chunk_(divide_up(tasks, threads * chunks_per_thread)) {
    Index begin = 0;
    for (int i = 0; i < threads; ++i) {
      shares_[i].next = begin;
      shares_[i].end = begin += tasks / threads + (i < tasks % threads);
    }
    std::fegetenv(&float_environment_);
  }

  std::size_t threads() const { return shares_.size(); }

  void work(std::size_t thread) noexcept {
    if (thread != 0) std::fesetenv(&float_environment_);  // the caller's rounding and flushing
    try {
      for (std::size_t i = 0; i < threads(); ++i) {
        Share& share = shares_[(thread + i) % threads()];
        for (Index at = 0; (at = share.next.fetch_add(chunk_)) < share.end;) {
          run_(at, std::min(at + chunk_, share.end));
        }
      }
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  struct alignas(cache_line) Share {
    std::atomic<Index> next{0};
    Index end = 0;
  };

  const TaskRange& run_;
  std::vector<Share> shares_;
  Index chunk_;
  std::fenv_t float_environment_{};
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
};

class Pool {
 public:
  /// False if the pool is taken. The caller never waits for a worker that has not started.
  bool try_run(Job& job) {
    if (taken_.exchange(true)) return false;
    prepare_workers(job.threads() - 1);
    publish(&job);
    job.work(0);
    {
      const std::lock_guard lock(mutex_);
      job_ = nullptr;
    }
    wait(all_left_, [&] { return working_ == 0; });
    taken_ = false;
    return true;
  }

  /// Ends the workers for good, unless a call is under way.
  void close() {
    if (taken_.exchange(true)) return;
    closed_ = true;
    publish(nullptr);
    for (std::thread& worker : workers_) worker.join();
  }

 private:
  void publish(Job* job) {
    {
      const std::lock_guard lock(mutex_);
      job_ = job;
      ++generation_;
    }
    published_.notify_all();
  }

  template <class Done>
  void wait(std::condition_variable& signal, const Done& done, bool spin = true) {
    const auto deadline = std::chrono::steady_clock::now() + spin_time;
    while (spin && std::chrono::steady_clock::now() < deadline) {
      if (done()) return;
      std::this_thread::yield();
    }
    std::unique_lock lock(mutex_);
    signal.wait(lock, done);
  }

  void prepare_workers(std::size_t count) noexcept {
    if (const Affinity now; !(now == affinity_)) {
      affinity_ = now;
      for (std::thread& worker : workers_) now.apply(worker);
    }
    if (workers_.size() >= count) return;
    // Workers inherit this mask, which leaves signals to the program's own threads.
    sigset_t all, previous;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    try {
      while (workers_.size() < count)
        workers_.emplace_back(&Pool::serve, this, workers_.size() + 1);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the others take its share
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  void serve(std::size_t thread) {
    std::uint64_t seen = 0;
    for (bool wanted = false; !closed_;) {
      wait(published_, [&] { return generation_ != seen; }, wanted);
      std::unique_lock lock(mutex_);
      seen = generation_;
      Job* job = job_;
      wanted = job == nullptr || thread < job->threads();
      if (job == nullptr || !wanted) continue;
      ++working_;
      lock.unlock();
      job->work(thread);
      lock.lock();
      if (--working_ == 0) all_left_.notify_one();
    }
  }

  std::atomic<bool> taken_{false};  // its holder owns workers_ and affinity_
  std::vector<std::thread> workers_;
  Affinity affinity_;
  std::atomic<bool> closed_{false};

  std::mutex mutex_;  // held to change what follows
  Job* job_ = nullptr;
  std::atomic<std::uint64_t> generation_{0};
  std::atomic<int> working_{0};
  std::condition_variable published_;
  std::condition_variable all_left_;
};

std::atomic<int> chosen_threads{0};
std::mutex shared_state_mutex;

// Never freed, since another thread may be inside it when the process exits.
Pool* current_pool = nullptr;

Pool& pool() {
  const std::lock_guard lock(shared_state_mutex);
  if (current_pool == nullptr) current_pool = new Pool;
  return *current_pool;
}

const struct ProcessHooks {
  // A child has none of the workers, so it abandons the pool and makes its own.
  ProcessHooks() {
    pthread_atfork([] { shared_state_mutex.lock(); }, [] { shared_state_mutex.unlock(); },
                   [] {
                     current_pool = nullptr;
                     shared_state_mutex.unlock();
                   });
  }
  // After dlclose() the workers' code is gone.
  ~ProcessHooks() { pool().close(); }
} process_hooks;

}  // namespace

int num_threads() {
  const int chosen = chosen_threads;
  return chosen != 0 ? chosen : std::min(Affinity().count(), environment_limit());
}

void set_num_threads(std::optional<Index> n) {
  if (n && (*n < 1 || *n > max_threads)) {
    refuse("set_num_threads", "n is " + std::to_string(*n) + ", but must be from 1 to " +
                                  std::to_string(max_threads) + ".");
  }
  chosen_threads = static_cast<int>(n.value_or(0));
}

double& thread_threshold() {
  static double scale = 1;
  return scale;
}

int threads_for(double bytes, double cycles) {
  const double useful =
      std::max(bytes / bytes_per_thread, cycles / cycles_per_thread) / thread_threshold();
  return useful < 2 ? 1 : static_cast<int>(std::min<double>(useful, num_threads()));
}

void parallel_for(Index tasks, int threads, const TaskRange& run) {
  if (threads > 1 && tasks > 1) {
    Job job(tasks, static_cast<int>(std::min<Index>(threads, tasks)), run);
    if (pool().try_run(job)) return job.rethrow();
  }
  run(0, tasks);
}

std::mutex& fork_safe_mutex() { return shared_state_mutex; }

}  // namespace isakit::kernels
