#include <fmt/format.h>

#include <algorithm>

#include "isacheck/cpu/cpu.hpp"
#include "isacheck/cpu/names.hpp"
#include "isacheck/cpu/pasted_text.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr std::size_t label_width = 11, page_width = 80;

std::string row(std::string_view label, std::string_view text) {
  std::string lines = fmt::format("{:<{}}", label, label_width - 1);
  std::size_t column = lines.size();
  for (const std::string_view word : split(text, ' ')) {
    if (column + 1 + word.size() > page_width && column > label_width) {
      column = label_width - 1;
      lines += "\n" + std::string(column, ' ');
    }
    lines.append(" ").append(word);
    column += 1 + word.size();
  }
  return lines + "\n";
}

std::string listed(const Cpu& cpu, FeatureSet features) {
  return join(feature_names(cpu.features.arch, features), ", ");
}

std::string obstacles(const Cpu& cpu, const NextLevel& next) {
  std::vector<std::string> parts;
  if (next.missing.any()) parts.push_back("the CPU lacks " + listed(cpu, next.missing));
  if (next.disabled.any()) parts.push_back("the OS has not enabled " + listed(cpu, next.disabled));
  return next.isa->name + ": " + join(parts, "; ");
}

// The models that hypervisors give by default, whatever the host.
bool is_generic_model(const Cpu& cpu) {
  const std::string name = lower_case(cpu.name);
  const auto starts = {"common kvm", "qemu virtual", "qemu64", "kvm64", "x86-64-v2-aes"};
  return std::any_of(starts.begin(), starts.end(),
                     [&](const char* start) { return starts_with(name, start); });
}

std::string advice_on_missing(const Cpu& cpu) {
  if (contains(lower_case(cpu.name), "virtualapple")) {
    return "This is Rosetta's emulated CPU: use an arm64 build instead.";
  }
  if (is_generic_model(cpu)) {
    return "This is a virtual machine's generic CPU model, which hides features of the host: set "
           "the VM's CPU model to 'host'.";
  }
  if (!cpu.is_virtual) return "";
  return "This is a virtual machine: if its host has more, set the VM's CPU model to 'host'.";
}

}  // namespace

std::string advice_for(const Cpu& cpu, FeatureSet needed) {
  std::vector<std::string> sentences;
  if (const FeatureSet disabled = needed & cpu.features.present & ~cpu.features.usable;
      disabled.any()) {
    sentences.push_back(fmt::format(
        "The CPU has {}, but the OS has not enabled it: look for a boot option such as 'noxsave' "
        "or 'clearcpuid', an old kernel{}.",
        listed(cpu, disabled), cpu.is_virtual ? ", or the VM's CPU model" : ", or a sandbox"));
  }
  if (!includes(cpu.features.present, needed) && !advice_on_missing(cpu).empty()) {
    sentences.push_back(advice_on_missing(cpu));
  }
  return join(sentences, " ");
}

std::string cpu_report(const Cpu& cpu) {
  const CpuFeatures& features = cpu.features;
  std::string report = fmt::format("{:<{}}{}\n", "CPU:", label_width, printable(cpu.name));
  report += row("Level:", cpu.level().name);
  report += row("Features:", features.usable.none()
                                 ? "none beyond the architecture's own"
                                 : join(feature_names(features.arch, features.usable), " "));
  if (features.unknown.any())
    report += row("Unknown:", join(feature_names(features.arch, features.unknown), " "));
  const NextLevel next = next_level(cpu);
  if (const FeatureSet disabled = features.present & ~features.usable & ~next.disabled;
      disabled.any()) {
    report += row("Disabled:", "the OS has not enabled " + listed(cpu, disabled));
  }
  if (next.isa != nullptr) {
    report += row("Next:", obstacles(cpu, next));
    const std::string advice = advice_for(cpu, next.isa->features);
    if (!advice.empty()) report += row("Advice:", advice);
  }
  for (const std::string& note : cpu.notes) report += row("Note:", printable(note));
  return report;
}

std::string cpu_list() {
  std::string list;
  for (const NamedCpu& named : named_cpus()) {
    const std::string line = fmt::format("{:<16} {:<10} {}", named.cpu.name, named.cpu.level().name,
                                         join(named.aliases, " "));
    list.append(trim(line)).push_back('\n');
  }
  return list;
}

}  // namespace isakit
