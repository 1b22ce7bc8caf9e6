#include "dispatch/ladder.hpp"

#include <algorithm>
#include <numeric>

#include "dispatch/checks/source_text.hpp"
#include "dispatch/planned.hpp"
#include "isa/cpu_models.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

std::vector<std::size_t> wanted_isas(const Job& job) {
  return job.set.is_on_call ? std::vector<std::size_t>{0}
                            : compiled_isas(job.options, job.set, job.source.text());
}

// The ISAs that every source is compiled for.
std::vector<Isa> main_rungs(const Job& job) {
  if (job.set.isas.size() == 1) return job.set.isas;
  return job.options.is_automatic ? default_isas(job.compiler.target().arch)
                                  : job.listed_set().isas;
}

bool is_some_cpus_choice(const std::vector<Isa>& isas, std::size_t isa) {
  return std::any_of(cpu_models().begin(), cpu_models().end(), [&](const CpuModel& model) {
    return model.arch == isas[isa].arch && select_isa(isas, model.features) == isa;
  });
}

// Another rung gets its own variant only if the source would see the difference. Of two lower ones
// that look the same, the later may have better code. That matters only where a real CPU runs it.
template <class Test>
std::vector<std::size_t> find_servers(const Job& job, const std::vector<bool>& is_main,
                                      Test look_alike) {
  const std::vector<Isa>& isas = job.set.isas;
  std::vector<std::size_t> servers(isas.size());
  std::iota(servers.begin(), servers.end(), 0);
  for (std::size_t isa = 1; isa < isas.size(); ++isa) {
    if (is_main[isa]) continue;
    for (std::size_t lower = isa; lower-- > 0 && servers[isa] == isa;) {
      if (servers[lower] != lower || !includes(isas[isa].features, isas[lower].features)) continue;
      if (look_alike(isa, lower)) servers[isa] = lower;
      if (is_main[lower] && is_some_cpus_choice(isas, isa)) break;
    }
  }
  return servers;
}

void compile_servers(const Job& job, const std::vector<std::size_t>& servers, Variants& variants,
                     Cleanup& on_failure) {
  std::vector<std::size_t> isas = wanted_isas(job);
  isas.erase(std::remove_if(isas.begin(), isas.end(),
                            [&](std::size_t isa) { return servers[isa] != isa; }),
             isas.end());
  compile_variants(job, isas, variants, on_failure);
}

// A higher ISA can read a header that tests more. The object depends on that header even if it is
// not compiled for that ISA.
std::shared_ptr<const Survey> survey_every_isa(const Job& job, Variants& variants) {
  for (std::shared_ptr<const Survey> survey;;) {
    survey = std::make_shared<const Survey>(job, variants.files, variants.compiled(), true,
                                            survey.get());
    const std::size_t known = variants.files.size();
    NameSet seen(variants.files.begin(), variants.files.end());
    for (const Reading& reading : survey->readings()) {
      const Words& at_baseline = survey->readings().front().tokens.files;
      seen.insert(at_baseline.begin(), at_baseline.end());
      for (const std::string& file : reading.tokens.files) {
        std::error_code ignored;
        if (seen.insert(file).second &&
            std::filesystem::is_regular_file(std::filesystem::u8path(file), ignored))
          variants.files.push_back(file);
      }
    }
    if (variants.files.size() == known) return survey;
  }
}

Rungs climb_by_plan(const Job& job, Variants& variants, Cleanup& on_failure) {
  std::vector<bool> is_planned = planned_isas(job, variants);
  std::vector<std::size_t> first;
  for (std::size_t isa = 0; isa < is_planned.size(); ++isa) {
    if (is_planned[isa]) first.push_back(isa);
  }
  compile_variants(job, first, variants, on_failure);
  if (variants.status() != 0) return {};
  is_planned = planned_isas(job, variants);
  for (const std::size_t isa : variants.compiled()) is_planned[isa] = true;
  Rungs rungs{{}, {}, survey_every_isa(job, variants)};
  const Sameness sameness(job, *rungs.survey);
  rungs.served_by = find_servers(job, is_planned, [&](std::size_t isa, std::size_t lower) {
    return !sameness.between(isa, lower).is_in_source();
  });
  compile_servers(job, rungs.served_by, variants, on_failure);
  if (variants.status() != 0) return {};
  rungs.needed_copies = needed_copies(job, variants, rungs.served_by, sameness);
  return rungs;
}

bool lacks_an_instruction(const Outcome& outcome) {
  return contains(outcome.output, "target specific option mismatch") ||
         contains(outcome.output, "target feature") ||
         contains(outcome.output, "needs isa option") || contains(outcome.output, "ISA extension");
}

// The lowest ISA of `auto` that the source compiles for.
std::optional<Isa> find_fitting_isa(const Job& job) {
  Job trial = job;
  trial.set.isas = automatic_isas(job.compiler.target().arch);
  const auto compiles = [&](std::size_t isa) {
    try {
      return trial.run(trial.pass_for(isa) + Words{"-g0", "-S", "-o", null_device}).status == 0;
    } catch (const Error&) {
      return false;  // the compiler does not know that ISA
    }
  };
  std::size_t best = trial.set.isas.size() - 1;
  if (!compiles(best)) return std::nullopt;
  for (std::size_t isa = 1; isa < best; ++isa) {
    if (compiles(isa)) best = isa;
  }
  return trial.set.isas[best];
}

std::string advice_for(const Job& job, const Isa& lowest) {
  Words isas = {lowest.name};
  for (const Isa& isa : job.set.isas) {
    const Isa raised = isa_with(isa.arch, isa.features | lowest.features);
    if (std::count(isas.begin(), isas.end(), raised.name) == 0) isas.push_back(raised.name);
  }
  return "It needs " + lowest.name + ". Make that the baseline, with " +
         way_to_list(job.options, join(isas, ",")) + "; or give this source " +
         join(compiler_flags(lowest).front(), " ") +
         ", so that only a call into it is refused on older CPUs; or guard its code with #if, as "
         "in `#if __AVX2__`.";
}

}  // namespace

Rungs climb(const Job& job, Variants& variants, Cleanup& on_failure) {
  if (follows_plan(job)) return climb_by_plan(job, variants, on_failure);
  const std::vector<Isa> main = main_rungs(job);
  if (job.set.isas == main) {
    compile_variants(job, wanted_isas(job), variants, on_failure);
    return {};
  }
  std::vector<bool> is_main;
  is_main.reserve(job.set.isas.size());
  for (const Isa& isa : job.set.isas)
    is_main.push_back(std::count(main.begin(), main.end(), isa) != 0);
  // A higher variant can read a header that tests more.
  for (SourceText text;;) {
    Rungs rungs{find_servers(job, is_main, [&](std::size_t isa, std::size_t lower) {
      return view_of(job, text, isa) == view_of(job, text, lower);
    })};
    compile_servers(job, rungs.served_by, variants, on_failure);
    if (variants.status() != 0) return {};
    SourceText now = read_source_text(job, variants.files);
    if (now.tested == text.tested && now.may_use_wide_vectors == text.may_use_wide_vectors)
      return rungs;
    text = std::move(now);
  }
}

void explain_failure(const Job& job, Variants& variants, Cleanup& on_failure) {
  const std::vector<std::size_t> isas = wanted_isas(job);
  const auto fails = [&](std::size_t isa) {
    return variants.outcomes[isa].value_or(Outcome()).status != 0;
  };
  // After a fault in the first variant, the last is enough to tell whether the ISA is the cause.
  if (fails(isas.front())) compile_variants(job, {isas.back()}, variants, on_failure);
  for (const std::size_t isa : isas) {
    if (isa == isas.front() || isa == isas.back() || !fails(isas.front())) continue;
    if (fails(isas.back())) {
      variants.outcomes[isa].reset();
    } else {
      compile_variants(job, {isa}, variants, on_failure);
    }
  }
  report(job, variants);
  Words failed;
  std::optional<Isa> lowest;
  for (const std::size_t isa : variants.compiled()) {
    if (fails(isa)) failed.push_back(job.set.isas[isa].name);
    if (!fails(isa) && !lowest) lowest = job.set.isas[isa];
  }
  const Outcome last = variants.outcomes[variants.compiled().back()].value_or(Outcome());
  if (!lowest && lacks_an_instruction(last) && !job.set.is_on_call) lowest = find_fitting_isa(job);
  if (!lowest && !last.output.empty()) return;
  say("isacc: " + printable(job.source.text()) + ": it does not compile for " + join(failed, ", ") +
      ". " +
      (lowest && fails(isas.front())
           ? advice_for(job, *lowest)
           : "Mend the code under that ISA's #if, or leave the ISA out of the list.") +
      "\n");
}

}  // namespace isakit
