// Decides which SIGILLs are a program's undoing, and gathers the facts while it is still stopped.
#pragma once

#include <functional>
#include <set>

#include "isacheck/run/explain/scene.hpp"
#include "isacheck/run/trace/tracer.hpp"

namespace isakit::run {

class FaultReporter : public Observer {
 public:
  /// Is told of each finding, and gives true if the run is to stop.
  using Listener = std::function<bool(const Finding&)>;

  FaultReporter(const Engine& engine, const CpuFeatures& cpu, FeatureSet provided,
                Listener listener)
      : engine_(engine), cpu_(cpu), provided_(provided), listener_(std::move(listener)) {}

  bool on_illegal_signal(Tracee& tracee, const siginfo_t& info) override;
  bool on_failure(Tracee& tracee, int status) override;
  void on_process_end(pid_t process) override { explained_.erase(process); }

 private:
  std::optional<Diagnosis> diagnose_at(Scene& scene, const Registers& registers) const;
  bool report(Scene& scene, const Registers& registers, const Diagnosis& diagnosis,
              bool was_handled);

  const Engine& engine_;
  CpuFeatures cpu_;
  FeatureSet provided_;
  Listener listener_;
  std::set<pid_t> explained_;
};

}  // namespace isakit::run
