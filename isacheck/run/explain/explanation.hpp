// Findings and the outcome of a run, as text and as JSON.
#pragma once

#include "isacheck/run/choice.hpp"
#include "isacheck/run/explain/finding.hpp"

namespace isakit::run {

struct Outcome {
  std::vector<std::string> command;
  Cpu cpu;
  Choice choice;
  std::vector<Finding> findings;
  std::vector<std::string> notes;
  int exit_status = 0;  ///< as a shell would show it
};

/// Which engine runs, and what it cannot see.
std::string announcement(const Cpu& cpu, const Choice& choice);

std::string explanation(const Finding& finding, const Cpu& cpu, EngineKind engine);

std::string outcome_json(const Outcome& outcome);

}  // namespace isakit::run
