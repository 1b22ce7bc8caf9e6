// Which functions a CPU gets to at all, through calls, addresses and the pointers in data.
#pragma once

#include "analysis/evaluation/interpreter.hpp"
#include "analysis/evaluation/pruning.hpp"
#include "analysis/graph/data_pieces.hpp"

namespace isakit::evaluation {

struct Presences {
  /// One that nothing is seen to lead to on any CPU counts as sure.
  std::vector<Presence> functions;
  std::vector<bool> is_in_live_table, is_withheld;
};

class PresenceFinder {
 public:
  explicit PresenceFinder(Program& program);

  Presences find(const Pruned& pruned, const Variables& variables) const;

 private:
  class Search;

  Program& program_;
  DataPieces pieces_;
  std::vector<bool> has_known_table_;  ///< which some CPU gets to
  std::vector<Presence> on_any_cpu_;
};

}  // namespace isakit::evaluation
