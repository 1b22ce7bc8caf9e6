#include "dispatch/own_flags.hpp"

#include <algorithm>

#include "dispatch/checks/sharing.hpp"
#include "dispatch/checks/tokens.hpp"
#include "dispatch/compilers/flags.hpp"
#include "dispatch/rewrite/reachability.hpp"
#include "formats/section_kinds.hpp"
#include "isa/architecture.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

NameSet strong_names(const Object& object) {
  NameSet names;
  for (const Symbol& symbol : object.symbols) {
    if (symbol.binding == Symbol::global && is_only_definition(object, symbol))
      names.insert(symbol.name);
  }
  return names;
}

// Of those that only this object defines and that its initialisers can reach.
std::string first_initialised_global(const Object& object) {
  const std::vector<bool> is_reached = reached_from(object, initialiser_lists(object), {});
  for (const Symbol& symbol : object.symbols) {
    if (is_only_definition(object, symbol) && is_reached[symbol.section] &&
        is_writable(object.sections[symbol.section]))
      return symbol.name;
  }
  return "";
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

// A CPU's name brings features that machines hide, and that were not asked for one by one.
// Only those of `optional` are left out.
FeatureSet features_given(const Job& job, const Words& flags, const FeatureSet& optional) {
  const Arch arch = job.compiler.target().arch;
  FeatureSet features = job.compiler.isa_with_flags(job.set.isas.front(), flags).features;
  const FeatureSet hidden = features_named(arch, architecture(arch).often_hidden) & optional;
  for (const Feature& feature : features_of(arch)) {
    const auto names_it = [&](const std::string& flag) { return contains(flag, feature.flag); };
    if (includes(hidden, feature.bit) && std::none_of(flags.begin(), flags.end(), names_it))
      features &= ~feature.bit;
  }
  return features | job.set.isas.front().features;
}

FeatureSet used_on_request(Arch arch) {
  return features_named(arch, architecture(arch).used_on_request);
}

// What the compiler may use anywhere, given those features.
FeatureSet used_unasked(Arch arch, const FeatureSet& features) {
  return isa_with(arch, features & ~used_on_request(arch)).features;
}

// After each listed ISA come those that add the flags' features to it: all of them, and each part
// that a real CPU has. The result depends on no source, so sources with equal flags agree.
std::vector<Isa> rungs_for(const std::vector<Isa>& listed, const FeatureSet& given) {
  const Arch arch = listed.front().arch;
  const FeatureSet least = used_unasked(arch, given);
  const auto build = [&](const std::vector<CpuModel>& models) {
    std::vector<Isa> rungs;
    for (std::size_t at = 0; at < listed.size(); ++at) {
      std::vector<FeatureSet> parts = {least, given};
      for (const CpuModel& model : models) {
        if (model.arch == arch && includes(model.features, least) &&
            select_isa(listed, model.features) == at)
          parts.push_back(given & model.features);
      }
      std::stable_sort(parts.begin(), parts.end(),
                       [](auto& a, auto& b) { return a.count() < b.count(); });
      rungs.push_back(listed[at]);
      for (const FeatureSet& part : parts) {
        const Isa rung = isa_with(arch, listed[at].features | part);
        if (std::count(listed.begin(), listed.end(), rung) != 0) continue;
        rungs.erase(std::remove(rungs.begin(), rungs.end(), rung), rungs.end());
        rungs.push_back(rung);
      }
    }
    return rungs;
  };
  const std::vector<Isa> rungs = build(cpu_models());
  return rungs.size() <= most_isas ? rungs : build({});
}

}  // namespace

bool has_native_flags(const Job& job) { return without_native(job.isa_flags) != job.isa_flags; }

std::optional<Job> with_own_flags(const Job& job) {
  const Words flags = without_native(job.isa_flags);
  if (flags.empty()) return std::nullopt;
  const Isa& baseline = job.set.isas.front();
  const FeatureSet given = features_given(job, flags, used_on_request(baseline.arch));
  // A chooser runs everywhere, and gets -mxsave only so that it may ask.
  Isa isa =
      isa_with(baseline.arch,
               tests_the_cpu(job) ? used_unasked(baseline.arch, given) | baseline.features : given);
  isa.flags = job.compiler.isa_with_flags(baseline, flags).flags;
  Job flagged = job;
  flagged.set = {job.set.name + " " + join(flags, " "), {isa}, false, {}, true};
  flagged.set.id = set_id(flagged.set.name, flagged.set.isas, false);
  return flagged;
}

void note_limits_of_own_set(const Job& flagged, const Variants& variants) {
  const Isa& isa = flagged.set.isas.front();
  const auto note = [&](const std::string& text) {
    flagged.cache.note_once(printable(flagged.source.text()) +
                            " needs its flags, so it is compiled once, for " + isa.name + ". " +
                            text);
  };
  Job inside = flagged;
  inside.set = flagged.listed_set();
  const std::string macro =
      includes(isa.features, inside.set.isas.back().features)
          ? ""
          : expanded_header_macro(inside, Survey(inside, variants.files, {}, false));
  if (!macro.empty()) {
    note("It expands " + quoted(macro) +
         ", which is something else in some variants of the dispatched sources. "
         "If they must agree, put its code under #if, so that it is dispatched too.");
  }
  if (isa == inside.set.isas.front()) return;
  if (tests_the_cpu(flagged)) {
    note(
        "Every call into it is refused on older CPUs, its own test of the CPU too. If that must "
        "run there, move it to a source without those flags.");
  }
  if (const std::string name = first_initialised_global(variants.objects.front()); !name.empty()) {
    note("Its initialisers do not run on older CPUs, so there " + quoted(demangle(name)) +
         " may stay zero. If other code reads it there, move it to a source without those flags.");
  }
}

std::optional<Job> with_flag_rungs(const Job& job, const Job& flagged, const Words& files) {
  Job longer = job;
  longer.set.isas =
      rungs_for(job.set.isas, features_given(job, flagged.set.isas.front().flags, all_features));
  if (longer.set.isas == job.set.isas) return std::nullopt;
  longer.set.id = set_id(longer.set.name, longer.set.isas, longer.set.held);
  SourceText text = read_source_text(longer, files);
  text.tested.erase("ISAKIT_ISA");
  std::size_t listed = 0;
  for (std::size_t isa = 1; isa < longer.set.isas.size(); ++isa) {
    if (std::count(job.set.isas.begin(), job.set.isas.end(), longer.set.isas[isa]) != 0)
      listed = isa;
    if (view_of(longer, text, isa) != view_of(longer, text, listed)) return longer;
  }
  return std::nullopt;
}

Variants carried_over(const Variants& variants, const Job& from, const Job& to) {
  Variants carried(to);
  carried.files = variants.files;
  for (const std::size_t isa : variants.compiled()) {
    const auto at = static_cast<std::size_t>(
        std::find(to.set.isas.begin(), to.set.isas.end(), from.set.isas[isa]) -
        to.set.isas.begin());
    carried.objects[at] = variants.objects[isa];
    carried.intermediate_code[at] = variants.intermediate_code[isa];
    carried.outcomes[at] = variants.outcomes[isa];
  }
  return carried;
}

void note_path_lost_by_holding(const Job& job, const Words& files) {
  const std::optional<Job> flagged = with_own_flags(job);
  if (!flagged || !with_flag_rungs(job, *flagged, files)) return;
  const std::string flags = join(without_native(job.isa_flags), " ");
  job.cache.note_once(printable(job.source.text()) + " has code for " + printable(flags) +
                          ", but is held to the baseline, so that code is left out. To keep it, "
                          "dispatch the source.",
                      "note", "held with " + flags);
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
