#include "isacheck/run/arch/x86_64/segv_keeper.hpp"

#include <sys/syscall.h>

#include "formats/bytes.hpp"

namespace isakit::run {
namespace {

constexpr std::uint64_t default_handler = 0, ignoring_handler = 1, stand_in = 0x15A;

/// As the kernel has it, which is not as the C library does.
struct Action {
  std::uint64_t handler, flags, restorer, mask;
};

std::optional<Action> action_at(Tracee& tracee, std::uint64_t address) {
  const std::string bytes = address == 0 ? "" : tracee.read(address, sizeof(Action));
  return bytes.size() == sizeof(Action) ? std::optional(load<Action>(bytes, 0)) : std::nullopt;
}

void write_handler(Tracee& tracee, std::uint64_t action, std::uint64_t handler) {
  std::string bytes;
  append(bytes, handler);
  tracee.write(action, bytes);
}

/// Calls `change` on the handler, and installs its result with the same flags and mask.
template <class Change>
std::uint64_t change_handler(Tracee& tracee, Change change, int stopped_signal = 0) {
  const std::uint64_t action = tracee.scratch(sizeof(Action));
  // Runtimes with stacks of their own keep no room below them.
  const std::string covered = tracee.read(action, sizeof(Action));
  tracee.call(SYS_rt_sigaction, {SIGSEGV, 0, action, sizeof(SignalSet)}, stopped_signal);
  const std::uint64_t before = action_at(tracee, action).value_or(Action{}).handler;
  const std::uint64_t after = change(before);
  if (after != before) {
    write_handler(tracee, action, after);
    tracee.call(SYS_rt_sigaction, {SIGSEGV, action, 0, sizeof(SignalSet)});
  }
  tracee.write(action, covered);
  return after;
}

bool is_only_faulting_thread(const Tracee& tracee) {
  const std::vector<pid_t> threads = threads_of(tracee.process());
  return std::none_of(threads.begin(), threads.end(), [&](pid_t thread) {
    const ThreadState state = thread_state(thread);
    return thread != tracee.thread() &&
           (state.is_held || (state.pending & signal_bit(SIGSEGV)) != 0);
  });
}

}  // namespace

void SegvKeeper::adopt(Tracee& tracee) {
  processes_[tracee.process()].handler = change_handler(tracee, [](std::uint64_t handler) {
    return handler == default_handler ? stand_in : handler;
  });
}

void SegvKeeper::follow_sigaction(Tracee& tracee, std::uint64_t action, std::uint64_t old_action) {
  const std::optional<Action> wanted = action_at(tracee, action);
  if (tracee.finish_system_call() != 0) return;
  const std::optional<Action> old = action_at(tracee, old_action);
  if (old && old->handler == stand_in) write_handler(tracee, old_action, default_handler);
  if (!wanted) return;
  processes_[tracee.process()].handler = wanted->handler;
  if (wanted->handler == default_handler) adopt(tracee);
}

void SegvKeeper::undo_forced_signal(Tracee& tracee, const ThreadState& state) {
  Process& process = processes_[tracee.process()];
  if (process.handler == default_handler) return;
  const bool was_reset = ((state.caught | state.ignored) & signal_bit(SIGSEGV)) == 0;
  // The reset does not tell whose fault caused it, and an ignored signal is always reset. In doubt,
  // SIGSEGV goes with SIGBUS, as it does in a thread that blocks every signal or all but faults.
  const bool blocks_faults = (state.blocked & signal_bit(SIGBUS)) != 0;
  const bool was_blocked = was_reset ? blocks_faults || (process.handler != ignoring_handler &&
                                                         is_only_faulting_thread(tracee))
                                     : blocks_faults && process.has_been_reset && state.threads > 1;
  process.has_been_reset |= was_reset;
  if (was_reset) change_handler(tracee, [&](std::uint64_t) { return process.handler; });
  if (was_blocked) tracee.set_blocked_signals(tracee.blocked_signals() | signal_bit(SIGSEGV));
}

int SegvKeeper::let_through(Tracee& tracee) {
  Process& process = processes_[tracee.process()];
  if (process.handler != stand_in) return SIGSEGV;
  process.handler = change_handler(tracee, [](std::uint64_t) { return default_handler; }, SIGSEGV);
  return 0;
}

}  // namespace isakit::run
