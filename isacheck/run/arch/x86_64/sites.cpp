#include "isacheck/run/arch/x86_64/sites.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <unordered_set>

#include "analysis/decoding.hpp"
#include "formats/isakit/packed_exe.hpp"

namespace isakit::run {
namespace {

using Addresses = std::vector<std::uint64_t>;

/// Instructions that follow each other, entered in a way that does not prove them to be code.
struct Run {
  std::uint64_t start = 0, end = 0;
  bool may_be_a_case = false;  ///< so a pointer to it is no sign of data
  Addresses sites;
};

struct Survey {
  Addresses sites;
  std::vector<Run> runs;
  Addresses read, taken;  ///< places in the code that it reads or writes, or takes the address of
  Addresses called;       ///< functions that nothing declares
};

template <class Item>
void extend(std::vector<Item>& whole, std::vector<Item>& part) {
  std::move(part.begin(), part.end(), std::back_inserter(whole));
}

bool any_within(const Addresses& sorted, std::uint64_t start, std::uint64_t end) {
  const auto first = std::lower_bound(sorted.begin(), sorted.end(), start);
  return first != sorted.end() && *first < end;
}

class Surveyor {
 public:
  Surveyor(const Image& image, FeatureSet lacking)
      : image_(image), lacking_(lacking), walker_(image) {}

  void visit(std::uint64_t address) {
    const Body& body = walker_.body_at(address);
    bool has_sites = false;
    for (const Step& step : body.steps) {
      has_sites |= (step.needs & lacking_).any();
      if (step.callee != 0 && image_.is_code(step.callee) && !is_declared(step.callee)) {
        survey.called.push_back(step.callee);
      }
      if (step.access != Access::none && image_.is_code(step.target)) {
        (step.access == Access::address ? survey.taken : survey.read).push_back(step.target);
      }
      if (image_.fixed_addresses && step.is(Instruction::moves_constant) &&
          image_.is_code(step.immediate)) {
        survey.taken.push_back(step.immediate);
      }
    }
    if (has_sites) sort_sites(body);
  }

  /// For what only a pointer leads to. Data does not by chance hold a call of a known function.
  bool is_surely_code(std::uint64_t address) {
    if (!walker_.looks_like_code(address)) return false;
    const std::vector<Step>& steps = walker_.body_at(address).steps;
    return std::any_of(steps.begin(), steps.end(), [&](const Step& step) {
      return step.callee != 0 && step.flow != Flow::next &&
             (is_declared(step.callee) || image_.import_at(step.callee) != nullptr);
    });
  }

  Survey survey;

 private:
  bool is_declared(std::uint64_t address) const {
    const Extent* function = image_.function_at(address);
    return function != nullptr && function->address == address;
  }

  /// Adds what is reached from `first`, as far as calls and system calls: those may not return.
  Run follow(const Body& body, std::uint32_t first, std::vector<std::uint32_t>& after_calls) {
    Run run{body.steps[first].address, body.steps[first].address, false, {}};
    bool is_plausible = true;
    for (std::vector<std::uint32_t> pending = {first}; !pending.empty();) {
      std::uint32_t at = pending.back();
      pending.pop_back();
      for (; at != Step::none && !seen_[at]; at = body.steps[at].next) {
        const Step& step = body.steps[at];
        seen_[at] = true;
        if (step.address == run.end) run.end = step.end();
        if ((step.needs & lacking_).any()) run.sites.push_back(step.address);
        if (step.taken != Step::none) pending.push_back(step.taken);
        is_plausible &= !step.is(Instruction::implausible);
        if (!step.is_call() && !is_system_call(step)) continue;
        // A call of a later part of the same function is a way to get the address of a table.
        const bool calls_past = step.flow == Flow::call && step.target > step.address &&
                                image_.bytes_at(step.target).find_first_of(pops) == 0;
        if (step.next != Step::none && !calls_past) after_calls.push_back(step.next);
        break;
      }
    }
    if (!is_plausible && (first != 0 || image_.function_at(body.address) == nullptr)) {
      run.sites.clear();
    }
    return run;
  }

  bool is_system_call(const Step& step) const {
    return step.length == 2 && image_.bytes_at(step.address).substr(0, 2) == "\x0F\x05";
  }

  void sort_sites(const Body& body) {
    seen_.assign(body.steps.size(), false);
    const auto any_step = [&](auto test) {
      return std::any_of(body.steps.begin(), body.steps.end(), test);
    };
    const bool switches = any_step(
        [](const Step& step) { return step.flow == Flow::indirect_jump && step.callee == 0; });
    std::vector<std::uint32_t> doubtful;
    if (switches || any_step([](const Step& step) { return step.is_call(); })) {
      doubtful = body.landings;  // cases, or exception handlers
    }
    Run entry = follow(body, 0, doubtful);
    extend(survey.sites, entry.sites);
    while (!doubtful.empty()) {
      const std::uint32_t first = doubtful.back();
      doubtful.pop_back();
      Run run = follow(body, first, doubtful);
      run.may_be_a_case = switches;
      if (!run.sites.empty()) survey.runs.push_back(std::move(run));
    }
  }

  static constexpr std::string_view pops = "\x58\x59\x5A\x5B\x5D\x5E\x5F";

  const Image& image_;
  FeatureSet lacking_;
  Walker walker_;
  std::vector<bool> seen_;
};

/// The program waits meanwhile, so its cores are free.
Survey survey_declared(const Image& image, FeatureSet lacking) {
  constexpr std::size_t batch = 64, functions_worth_a_thread = 1000;
  const std::size_t count = image.functions.size();
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    Surveyor surveyor(image, lacking);
    for (std::size_t at = 0; (at = next.fetch_add(batch)) < count;) {
      for (const std::size_t end = std::min(at + batch, count); at < end; ++at) {
        surveyor.visit(image.functions[at].address);
      }
    }
    return std::move(surveyor.survey);
  };
  std::vector<std::future<Survey>> helpers;
  while (helpers.size() + 1 < std::min<std::size_t>(std::thread::hardware_concurrency(),
                                                    count / functions_worth_a_thread)) {
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, work));
  }
  Survey whole = work();
  for (std::future<Survey>& helper : helpers) {
    Survey part = helper.get();
    extend(whole.runs, part.runs);
    for (const auto list : {&Survey::sites, &Survey::read, &Survey::taken, &Survey::called}) {
      extend(whole.*list, part.*list);
    }
  }
  return whole;
}

Survey survey_all(const Image& image, FeatureSet lacking) {
  Surveyor surveyor(image, lacking);
  Survey& survey = surveyor.survey = survey_declared(image, lacking);
  std::unordered_set<std::uint64_t> visited;
  const auto consider = [&](std::uint64_t address) {
    if (visited.count(address) == 0 && surveyor.is_surely_code(address)) {
      survey.called.push_back(address);
    }
  };
  for (const Pointer& pointer : image.pointers) consider(pointer.target);
  for (std::size_t considered = 0; considered < survey.taken.size() || !survey.called.empty();) {
    if (survey.called.empty()) {
      consider(survey.taken[considered++]);
      continue;
    }
    const std::uint64_t address = survey.called.back();
    survey.called.pop_back();
    if (visited.insert(address).second) surveyor.visit(address);
  }
  return std::move(survey);
}

}  // namespace

std::vector<std::uint64_t> breakpoint_sites(std::string_view elf_file, FeatureSet lacking) {
  // isapack's launcher runs on any CPU, and would take a breakpoint for damage.
  if (read_packed_exe(ElfFile(elf_file))) return {};
  const Image image = load_elf(ElfFile(elf_file));
  Survey survey = survey_all(image, lacking);
  Addresses pointed_to;
  for (const Pointer& pointer : image.pointers) {
    if (image.is_code(pointer.target)) pointed_to.push_back(pointer.target);
  }
  for (Addresses* list : {&survey.read, &survey.taken, &pointed_to}) {
    std::sort(list->begin(), list->end());
  }
  for (Run& run : survey.runs) {
    const auto touches = [&](const Addresses& list) {
      return any_within(list, run.start, run.end);
    };
    if (touches(survey.read) || touches(survey.taken)) continue;
    if (run.may_be_a_case || !touches(pointed_to)) extend(survey.sites, run.sites);
  }
  constexpr std::uint64_t widest_read = 64;
  Addresses offsets;
  offsets.reserve(survey.sites.size());
  for (const std::uint64_t site : survey.sites) {
    if (any_within(survey.read, site - std::min(site, widest_read - 1), site + 1)) continue;
    offsets.push_back(image.bytes_at(site).data() - elf_file.data());
  }
  std::sort(offsets.begin(), offsets.end());
  return offsets;
}

}  // namespace isakit::run
