// What both emulating engines share: a program that opens /proc/cpuinfo gets the emulated CPU's.
// A mount over that file would cost no time, but needs rights that containers do not give.
#pragma once

#include "isacheck/cpu/cpu.hpp"
#include "isacheck/run/trace/engine.hpp"

namespace isakit::run {

class CpuinfoEngine : public Engine {
 public:
  explicit CpuinfoEngine(const Cpu& cpu);
  ~CpuinfoEngine() override;
  CpuinfoEngine(const CpuinfoEngine&) = delete;
  CpuinfoEngine& operator=(const CpuinfoEngine&) = delete;

  int prepare_process() const override;
  void on_system_call(Tracee& tracee) override;

 protected:
  bool has_seen_calls() const { return has_seen_calls_; }

 private:
  int file_;
  bool has_seen_calls_ = false;
};

}  // namespace isakit::run
