#include "isacheck/tune/causes.hpp"

#include <algorithm>

#include "support/glob.hpp"
#include "support/text.hpp"

namespace isakit::tune {
namespace {

// Instructions as text, of every architecture. A product that is not fused matters only where
// contraction is off by default.
const Words vector_arithmetic = {"*add*p[sd] *",
                                 "*sub*p[sd] *",
                                 "*mul*p[sd] *",
                                 "*div*p[sd] *",
                                 "*m[ia][nx]p[sd] *",
                                 "*sqrtp[sd] *",
                                 "padd*",
                                 "psub*",
                                 "pm[uai][ldnx]*",
                                 "ps[lr][la]*",
                                 "pcmp*",
                                 "pshufb*",
                                 "psad*",
                                 "vp[!x]*",
                                 "* v[0-9]*.[0-9]*",
                                 "* z[0-9]*.[bhsd]*"};
const Words products = {"vmul[ps][sd] *"}, sums = {"vadd[ps][sd] *", "vsub[ps][sd] *"};
const Words single_sums = {"*adds[sd] *", "fadd [sd][0-9]*"};
const Words fused = {"vfm*", "vfnm*"};

// The instructions around the places that have most of the samples.
Words hot_instructions(const std::map<Spot, int>& spots, int all) {
  constexpr std::uint64_t reach = 48;
  constexpr double most = 0.8;
  std::vector<std::pair<Spot, int>> busiest(spots.begin(), spots.end());
  std::stable_sort(busiest.begin(), busiest.end(),
                   [](auto& a, auto& b) { return a.second > b.second; });
  const CodeFile& file = *busiest.front().first.file;
  std::set<std::uint64_t> places, functions;
  int covered = 0;
  for (const auto& [spot, count] : busiest) {
    if (covered > most * all) break;
    covered += count;
    places.insert(spot.address);
    functions.insert(file.function_at(spot.address)->address);
  }
  const Image& image = file.image();
  Walker walker(image);
  Words texts;
  for (const std::uint64_t function : functions) {
    for (const Step& step : walker.body_at(function).steps) {
      const auto near = places.lower_bound(step.address - reach);
      if (near != places.end() && *near <= step.address + reach)
        texts.push_back(instruction_text(image.arch, image.bytes_at(step.address), step.address));
    }
  }
  return texts;
}

std::string why_not_vectorised(const CodeFile& file) {
  const std::string obstacle =
      "Each step may need the one before, pointers may overlap, or a sum of floats may have to "
      "keep its order; -fopt-info-vec-missed or -Rpass-missed=loop-vectorize says which.";
  NameSet levels;
  for (const std::string_view options : file.recorded_options()) {
    const std::size_t at = options.rfind(" -O");
    levels.emplace(at == options.npos ? "-O0" : split(options.substr(at + 1), ' ').front());
  }
  const std::string cure = "GCC vectorises little below -O3. Try -O3, or CMake's Release.";
  if (levels.size() != 1) return "If it was built at -O2: " + cure + " Otherwise: " + obstacle;
  const std::string& level = *levels.begin();
  return level == "-O3" || level == "-Ofast"
             ? obstacle
             : "It was built at " + printable(level) + ", and " + cure;
}

}  // namespace

std::string likely_cause(const std::map<Spot, int>& spots) {
  const CodeFile& file = *spots.begin()->first.file;
  std::map<const CodeFile*, int> callees;
  int all = 0;
  bool has_own_code = false;
  for (const auto& [spot, count] : spots) {
    all += count;
    callees[spot.callee] += count;
    has_own_code |= file.variant_at(spot.address).value_or(CodeRole()).isa != 0;
  }
  for (const auto& [callee, count] : callees) {
    if (callee == nullptr || 2 * count <= all) continue;
    return callee == &file
               ? "Most of its time goes to code of the same file that is not dispatched."
               : "Most of its time goes to " + quoted(callee->path()) + ".";
  }
  const Words instructions = hot_instructions(spots, all);
  const auto has = [&](const Words& globs) {
    return std::any_of(instructions.begin(), instructions.end(),
                       [&](const std::string& text) { return matches_any(globs, text); });
  };
  Words sentences;
  if (!has_own_code) sentences.emplace_back("It has the same code at each ISA.");
  if (has(products) && has(sums) && !has(fused)) {
    sentences.emplace_back(
        "It multiplies and adds with contraction off: -ffp-contract=fast allows FMA, and results "
        "then depend on the CPU.");
  }
  if (!has(vector_arithmetic)) {
    sentences.push_back("It is not vectorised. " + why_not_vectorised(file));
  } else if (has(single_sums)) {
    sentences.emplace_back(
        "It adds floats one by one, to keep their order. `#pragma omp simd reduction` with "
        "-fopenmp-simd, or -ffast-math, lifts that.");
  } else if (sentences.empty()) {
    sentences.emplace_back(
        "It is vectorised, so it may be waiting for memory, or its loops are short.");
  }
  return join(sentences, " ");
}

}  // namespace isakit::tune
