// What was measured, as plain values.
#pragma once

#include "isa/isa.hpp"

namespace isakit::tune {

struct HotFunction {
  std::string name;  ///< as in a plan
  NameSet sources;   ///< as in a plan too
  std::string file;
  std::vector<Isa> isas;  ///< of its set
};

/// One run of the workload.
struct Timing {
  double seconds = 0, cpu_seconds = 0;
  int all_samples = 0;
  std::vector<int> samples;  ///< by function
};

/// The runs under one cap.
struct Rung {
  Isa isa;
  std::vector<Timing> runs;  ///< none for an ISA that was not run
  /// By function: the highest position in its set of a variant that it was seen in.
  std::vector<std::size_t> variants = {};
  bool can_run = true;
  std::uint64_t bytes = 0;
};

struct Profile {
  std::vector<HotFunction> functions;
  std::vector<Rung> rungs;  ///< each after those that it includes; the first was run
  bool has_plan = false;    ///< the build had one, so some code had no chance to gain
};

}  // namespace isakit::tune
