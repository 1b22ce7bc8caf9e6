#include "analysis/graph/code.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "support/text.hpp"

namespace isakit {
namespace {

/// Marks libgcc's set-up of its atomics, which calls getauxval even where that has lost its name.
std::uint64_t exempt_atomics(std::vector<Summary>& summaries) {
  std::unordered_set<std::uint64_t> flags;
  for (const Summary& summary : summaries) {
    if (summary.atomics_flag != 0) flags.insert(summary.atomics_flag);
  }
  std::uint64_t getauxval = 0;
  for (Summary& summary : summaries) {
    if (summary.data.size() != 1 || flags.count(summary.data[0].address) == 0 ||
        summary.atomics_flag != 0)
      continue;
    summary.is_exempt = true;
    if (summary.links.size() == 1) getauxval = summary.links[0].to;
  }
  return getauxval;
}

}  // namespace

bool is_named_for_detection(std::string_view name) {
  constexpr std::string_view parts[] = {
      "getauxval",    "elfauxinfo",   "rtldglobalro", "processorfeature", "xstatefeatures",
      "cpumodel",     "cpuindicator", "cpuid",        "cpuflag",          "cpufeature",
      "cpuinfo",      "cpuhas",       "cpusupport",   "cpucap",           "hwcap",
      "ia32cap",      "armcap",       "isaavailable", "hardwaresupport",  "supportedtargets",
      "chosentarget", "sdlhas"};
  std::string plain;
  for (const char letter : name.substr(0, 200)) {
    if (letter != '_') plain += lower_case(letter);
  }
  return std::any_of(std::begin(parts), std::end(parts),
                     [&](std::string_view part) { return contains(plain, part); });
}

std::uint64_t imported_answer_size(const Image& image, std::uint64_t slot) {
  // Unless the slot only points to it, it is a copy of the variable.
  const Region* region = image.region_at(slot);
  const bool is_copy = image.kind == Identity::object || (image.container == Container::elf &&
                                                          region != nullptr && !region->is_linkage);
  return is_copy ? 32 : 8;
}

Code find_askers(const Image& image, std::vector<Summary>& summaries) {
  Code code;
  for (const Import& import : image.imports) {
    if (is_named_for_detection(import.name)) code.imported_answers.push_back(import.slot);
  }
  code.getauxval = exempt_atomics(summaries);
  for (const Extent& function : image.functions) {
    if (ends_with(function.name, "getauxval")) code.getauxval = function.address;
  }
  const auto is_answer = [&](std::uint64_t address) {
    const auto& slots = code.imported_answers;
    const auto after = std::upper_bound(slots.begin(), slots.end(), address);
    return address == code.getauxval ||
           (after != slots.begin() && address - after[-1] < imported_answer_size(image, after[-1]));
  };
  for (std::uint32_t at = 0; at < summaries.size(); ++at) {
    Summary& summary = summaries[at];
    const std::optional<CodeRole>& role = image.region_at(summary.address)->role;
    summary.is_exempt |= role && role->kind == CodeRole::loader;
    const bool asks = summary.asks_cpu || summary.reads_cpu_text || summary.is_resolver ||
                      std::any_of(summary.links.begin(), summary.links.end(),
                                  [&](const auto& link) { return is_answer(link.to); }) ||
                      std::any_of(summary.data.begin(), summary.data.end(),
                                  [&](const auto& use) { return is_answer(use.address); });
    const bool is_thunk = image.region_at(summary.address)->is_linkage;
    if (asks && !summary.is_exempt && !is_thunk &&
        (summary.is_resolver || !(role && role->kind == CodeRole::stubs)))
      code.askers.push_back(at);
  }
  for (std::uint32_t at = 0; !code.askers.empty() && at < summaries.size(); ++at) {
    for (DataUse use : std::exchange(summaries[at].data, {})) {
      use.function = at;
      code.data_uses.push_back(use);
    }
  }
  return code;
}

}  // namespace isakit
