// The thread pool. A kernel's arithmetic never depends on how its tasks are shared out.
#pragma once

#include <functional>
#include <mutex>

#include "kernels/common/arithmetic.hpp"

namespace isakit::kernels {

/// How many threads are worth waking for a call that moves this many bytes and computes for about
/// this many cycles.
int threads_for(double bytes, double cycles = 0);

/// Scales the least work that threads_for() gives a thread. Tests lower it to share out small
/// calls.
double& thread_threshold();

using TaskRange = std::function<void(Index begin, Index end)>;

/// Calls `run` on ranges that cover [0, tasks), on up to `threads` threads, the caller's included.
/// While the pool serves another caller, this one works alone. Rethrows what a task throws.
void parallel_for(Index tasks, int threads, const TaskRange& run);

/// Guards the process-wide caches. fork() waits for it, so a child never finds it locked.
std::mutex& fork_safe_mutex();

}  // namespace isakit::kernels
