#include "kernels/common/threads.hpp"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <future>
#include <thread>

#include "tests/kernels/harness.hpp"

namespace isakit::kernels::testing {
namespace {

/// Runs `work` on the caller and on a worker, and returns false if no worker came.
bool run_on_both(const std::function<void()>& work = [] {}) {
  std::atomic<int> arrived{0};
  std::atomic<bool> met{true};
  parallel_for(2, 2, [&](Index, Index) {
    ++arrived;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
    while (arrived < 2 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    if (arrived < 2) met = false;
    work();
  });
  return met;
}

bool covers_each_task_once(Index tasks, int threads) {
  std::vector<std::atomic<int>> visits(tasks);
  parallel_for(tasks, threads, [&](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) ++visits[task];
  });
  return std::all_of(visits.begin(), visits.end(), [](const auto& count) { return count == 1; });
}

cpu_set_t affinity() {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  return mask;
}

TEST_CASE("callers share the pool, and each task runs once", "[threads]") {
  const auto call_often = [] {
    bool right = true;
    for (int tasks = 0; tasks < 300; ++tasks) right &= covers_each_task_once(tasks, 1 + tasks % 5);
    return right;
  };
  auto other = std::async(std::launch::async, call_often);
  CHECK(call_often());
  CHECK(other.get());
}

TEST_CASE("a task's exception reaches the caller", "[threads]") {
  CHECK_THROWS_AS(run_on_both([] { throw std::bad_alloc(); }), std::bad_alloc);
  CHECK(run_on_both());
}

TEST_CASE("workers follow the caller's affinity mask and rounding mode", "[threads]") {
  REQUIRE(run_on_both());
  const cpu_set_t all = affinity();
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
  std::fesetround(FE_UPWARD);
  std::atomic<int> following{0};
  run_on_both([&] {
    const cpu_set_t mask = affinity();
    following += CPU_EQUAL(&mask, &one) && std::fegetround() == FE_UPWARD;
  });
  std::fesetround(FE_TONEAREST);
  CHECK(following == 2);
  CHECK(num_threads() == 1);
  sched_setaffinity(0, sizeof all, &all);
}

TEST_CASE("OMP_NUM_THREADS lowers the default, and set_num_threads overrides both", "[threads]") {
  const cpu_set_t mask = affinity();
  const int cpus = CPU_COUNT(&mask);
  const auto [text, expected] = GENERATE_COPY(table<const char*, int>({{"1", 1},
                                                                       {"1,4", 1},
                                                                       {"100000", cpus},
                                                                       {"0", cpus},
                                                                       {"-2", cpus},
                                                                       {"1x", cpus},
                                                                       {"", cpus}}));
  setenv("OMP_NUM_THREADS", text, 1);
  CHECK(num_threads() == expected);
  set_num_threads(5);
  CHECK(num_threads() == 5);
  set_num_threads(std::nullopt);
  unsetenv("OMP_NUM_THREADS");
}

TEST_CASE("small calls stay on one thread", "[threads]") {
  set_num_threads(4);
  CHECK(explain<float>({1, 3, 16, 16}, {8, 3, 3, 3}).threads == 1);
  CHECK(explain<float>({1, 64, 56, 56}, {64, 64, 3, 3}).threads == 4);
  set_num_threads(std::nullopt);
}

TEST_CASE("a child gets workers of its own, also when forked during a call", "[threads]") {
  std::atomic<bool> done{false};
  std::thread busy([&] {
    while (!done) covers_each_task_once(100, 3);
  });
  for (int i = 0; i < 10; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      _exit(run_on_both() ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
  }
  done = true;
  busy.join();
}

}  // namespace
}  // namespace isakit::kernels::testing
