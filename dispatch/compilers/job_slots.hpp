// How many compilers isacc may run at once. The build has given it one job; more must come from
// the build's own limit, or from cores that are idle.
#pragma once

#include <cstddef>
#include <string>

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

}  // namespace isakit
