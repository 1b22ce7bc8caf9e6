// How many compilers isacc may run at once. The build has given it one job; more must come from
// the build's own limit, or from cores that are idle.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "support/process.hpp"

namespace isakit {

class JobSlots {
 public:
  /// `limit` is the user's, or 0.
  explicit JobSlots(std::size_t limit);
  ~JobSlots();
  JobSlots(const JobSlots&) = delete;
  JobSlots& operator=(const JobSlots&) = delete;

  /// Whether one more may start beside those that run.
  bool try_take(std::size_t running);

  /// Gives back what is not needed for those that still run.
  void keep_for(std::size_t running);

 private:
  std::size_t limit_;
  int jobserver_ = -1;
  std::string tokens_;
};

/// Runs `count` commands, as many at once as there are slots. Each is asked for just before it
/// starts. Once `finish` has returned false, no more are started.
void run_side_by_side(std::size_t count, std::size_t limit, const std::filesystem::path& input,
                      const std::function<Words(std::size_t)>& command_at,
                      const std::function<bool(std::size_t, Outcome)>& finish);

}  // namespace isakit
