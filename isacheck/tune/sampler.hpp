// Runs the workload once, and samples where its time goes. That takes only ptrace: once a
// millisecond each thread that is running is stopped, and its program counter is read.
#pragma once

#include "isacheck/tune/code_file.hpp"
#include "support/files.hpp"

namespace isakit::tune {

/// Where a sample fell.
struct Spot {
  const CodeFile* file = nullptr;
  std::uint64_t address = 0;  ///< in a variant; 0 for the file's other code
  /// Where the thread really was, if the variant at `address` has called out of its set.
  const CodeFile* callee = nullptr;

  friend bool operator<(const Spot& a, const Spot& b) {
    return std::tie(a.file, a.address, a.callee) < std::tie(b.file, b.address, b.callee);
  }
};

/// What a run printed on standard output.
struct Printed {
  std::string start;  ///< the first megabyte
  std::string digest;
};

struct Run {
  double seconds = 0, cpu_seconds = 0;
  std::map<Spot, int> samples;
  Printed printed;
};

class Workload {
 public:
  explicit Workload(Words command);
  ~Workload();
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;

  /// With no cap of its own for an empty `isa`. Throws Error if the workload fails.
  Run run(const std::string& isa);

  /// A sentence for a failure, if the workload may have missed its input.
  std::string remark_on_input() const;

 private:
  class Sampler;

  Words command_;
  TemporaryFolder folder_;
  int input_ = -1;  // a file that each run reads from `input_start_`
  long input_start_ = 0;
  bool has_piped_input_ = false;
  std::map<std::string, CodeFile> files_;
};

}  // namespace isakit::tune
