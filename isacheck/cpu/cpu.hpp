// A CPU that isacheck reasons about: this machine's, a named one, or one that a file describes.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "isa/architecture.hpp"

namespace isakit {

struct Cpu {
  std::string name;  ///< may come from a user's file: show it through printable()
  CpuFeatures features;
  bool is_this_machine = false;
  bool is_virtual = false;      ///< a guest, whose hypervisor may hide features that the host has
  std::uint32_t signature = 0;  ///< family and model as in EAX of CPUID leaf 1, if known
  std::string vendor = {};      ///< as in CPUID leaf 0, where `signature` is known
  std::vector<std::string> notes = {};  ///< sentences on what its description left open

  const Isa& level() const { return level_of(features.arch, features.usable); }
};

Cpu this_machine();

/// A CPU with exactly the features of `isa`.
Cpu cpu_of(const Isa& isa);

/// What --cpu means: an ISA, a CPU's name, a file, or "-" for standard input, each optionally with
/// changes such as ",-fma". Throws Error.
Cpu find_cpu(const std::string& argument);

/// The level above the CPU's, and why it is out of reach.
struct NextLevel {
  const Isa* isa = nullptr;  ///< null at the top
  FeatureSet missing = {};   ///< what the CPU lacks
  FeatureSet disabled = {};  ///< what it has, and the OS does not enable
};

NextLevel next_level(const Cpu& cpu);

/// The "cpu" object of isacheck's JSON.
nlohmann::ordered_json cpu_json(const Cpu& cpu);

/// What `isacheck` prints when it is given no path.
std::string cpu_report(const Cpu& cpu);
std::string cpu_report_json(const Cpu& cpu);

/// Linux's /proc/cpuinfo for this machine's cores, were they that CPU's.
std::string cpuinfo_text(const Cpu& cpu);

/// What `isacheck --list-cpus` prints.
std::string cpu_list();

/// Sentences on how a CPU that lacks `needed` could get it, such as changing a virtual machine's
/// CPU model or a setting of the OS. Empty when only other hardware would help.
std::string advice_for(const Cpu& cpu, FeatureSet needed);

}  // namespace isakit
