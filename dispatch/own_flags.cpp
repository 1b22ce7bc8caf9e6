#include "dispatch/own_flags.hpp"

#include <algorithm>

#include "dispatch/checks/lost_paths.hpp"
#include "dispatch/checks/tokens.hpp"
#include "dispatch/compilers/flags.hpp"
#include "isa/architecture.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

NameSet strong_names(const Object& object) {
  NameSet names;
  for (const Symbol& symbol : object.symbols) {
    if (symbol.binding == Symbol::global && symbol.section != no_id &&
        object.sections[symbol.section].group.empty())
      names.insert(symbol.name);
  }
  return names;
}

bool tests_the_cpu(const Job& job) {
  const Words globs = split_response(architecture(job.compiler.target().arch).cpu_tests);
  const std::string text = job.source_text();
  bool is_found = false;
  for (const Token& token : tokenise(text).list) {
    for_each_word(token.text, [&](std::string_view word) {
      is_found = is_found || matches_any(globs, lower_case(word));
    });
  }
  return is_found;
}

}  // namespace

bool has_native_flags(const Job& job) { return without_native(job.isa_flags) != job.isa_flags; }

std::optional<Job> with_own_flags(const Job& job) {
  const Words flags = without_native(job.isa_flags);
  if (flags.empty()) return std::nullopt;
  Isa isa = job.compiler.isa_with_flags(job.set.isas.front(), flags);
  // A chooser runs everywhere, and gets -mxsave only so that it may ask.
  if (tests_the_cpu(job)) {
    const FeatureSet guarded = features_named(isa.arch, architecture(isa.arch).used_on_request);
    const Isa needed =
        isa_with(isa.arch, (isa.features & ~guarded) | job.set.isas.front().features);
    isa.features = needed.features;
    isa.name = needed.name;
  }
  Job flagged = job;
  flagged.set = {job.set.name + " " + join(flags, " "), {isa}, false, {}, true};
  flagged.set.id = set_id(flagged.set.name, flagged.set.isas, false);
  return flagged;
}

void note_refused_chooser(const Job& flagged) {
  const Isa& isa = flagged.set.isas.front();
  if (isa == flagged.listed_set().isas.front() || !tests_the_cpu(flagged)) return;
  flagged.cache.note_once(
      printable(flagged.source.text()) +
      " tests the CPU, but needs flags with which the compiler may use " + isa.name +
      " anywhere. So every call into it is refused on older CPUs. If the test must "
      "run there, move it to a source without those flags.");
}

std::optional<Job> with_tested_features(const Job& job, const Job& flagged, Variants& variants) {
  constexpr std::size_t most_isas = 32;
  const Isa own = job.compiler.isa_with_flags(job.set.isas.front(), flagged.set.isas.front().flags);
  const FeatureSet wanted = lost_features(job, variants.files, true) & own.features;
  if (wanted.none()) return std::nullopt;
  // Below the flags' own level no CPU ran that code in the ordinary build either.
  const FeatureSet floor = level_of(own.arch, own.features).features;
  Job longer = job;
  std::vector<Isa>& isas = longer.set.isas;
  isas.clear();
  std::vector<std::size_t> positions;
  for (const Isa& isa : job.set.isas) {
    positions.push_back(isas.size());
    isas.push_back(isa);
    const Isa more = isa_with(isa.arch, isa.features | wanted);
    const bool keeps_level =
        level_of(isa.arch, more.features) == level_of(isa.arch, isa.features) &&
        vector_bytes(more) == vector_bytes(isa);
    if ((includes(isa.features, floor) && keeps_level) || &isa == &job.set.isas.back())
      isas.push_back(more);
  }
  if (isas.size() > most_isas) return std::nullopt;
  longer.set.id = set_id(longer.set.name, isas, false);
  Variants moved(longer);
  moved.files = std::move(variants.files);
  for (std::size_t at = 0; at < positions.size(); ++at) {
    moved.objects[positions[at]] = std::move(variants.objects[at]);
    moved.intermediate_code[positions[at]] = std::move(variants.intermediate_code[at]);
    moved.outcomes[positions[at]] = std::move(variants.outcomes[at]);
  }
  variants = std::move(moved);
  return longer;
}

bool has_uneven_names(const Variants& variants) {
  const std::vector<std::size_t> isas = variants.compiled();
  const NameSet first = strong_names(variants.objects[isas.front()]);
  return std::any_of(isas.begin(), isas.end(),
                     [&](std::size_t isa) { return strong_names(variants.objects[isa]) != first; });
}

bool is_named_after_flags(const Variants& variants, const Object& flagged) {
  // Highway names a namespace after each target, and its callers follow the ISA in the same way.
  const auto is_highway = [](const std::string& file) { return ends_with(file, "hwy/highway.h"); };
  const NameSet own = strong_names(flagged);
  if (own.empty() || std::any_of(variants.files.begin(), variants.files.end(), is_highway))
    return false;
  return std::any_of(variants.objects.begin(), variants.objects.end(), [&](const Object& object) {
    const NameSet names = strong_names(object);
    return !names.empty() && std::none_of(names.begin(), names.end(), [&](const std::string& name) {
      return own.count(name) != 0;
    });
  });
}

}  // namespace isakit
