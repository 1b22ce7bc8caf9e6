#include "dispatch/planned.hpp"

#include <algorithm>

#include "support/glob.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

using IsaMask = std::uint64_t;
constexpr IsaMask every_isa = ~IsaMask{0};

// A plan may be older than the list of ISAs, or come from another architecture.
IsaMask positions_of(const std::vector<PlannedIsa>& planned, const std::vector<Isa>& isas) {
  IsaMask mask = 0;
  bool has_a_say = false;
  for (const PlannedIsa& each : planned) {
    if (each.isa.arch != isas.front().arch) continue;
    has_a_say = true;
    const auto lowest = std::find_if(isas.begin(), isas.end(), [&](const Isa& isa) {
      return includes(isa.features, each.isa.features);
    });
    if (lowest != isas.end()) mask |= IsaMask{1} << (lowest - isas.begin());
  }
  return has_a_say ? mask : every_isa;
}

bool is_function(const Object& object, const Symbol& symbol) {
  return symbol.section != no_id && symbol.type != Symbol::section_start &&
         object.sections[symbol.section].is_code();
}

// By its end. `tune` writes a file's name, which may hold a glob's letters; people write more.
bool names_path(std::string source, const std::string& path) {
  const auto ends_it = [&] { return ends_with("/" + path, "/" + source) || path == source; };
  if (source == DispatchPlan::any || ends_it()) return source != DispatchPlan::any;
  std::replace(source.begin(), source.end(), '\\', '/');
  while (starts_with(source, "./") || starts_with(source, "../"))
    source.erase(0, source.find('/') + 1);
  return ends_it() || (contains(source, "*") && matches_glob("*/" + source, path));
}

// The ISAs of each function's name.
class Wishes {
 public:
  explicit Wishes(const Job& job) {
    std::error_code ignored;
    const std::string path =
        printable(std::filesystem::absolute(std::filesystem::u8path(job.source.text()), ignored)
                      .lexically_normal()
                      .generic_u8string());
    for (const auto& [source, functions] : job.options.plan->sources) {
      const bool is_ours = names_path(source, path);
      if (is_ours && functions.empty()) whole_source = every_isa;
      for (const auto& [name, isas] : functions) {
        const IsaMask mask = positions_of(isas, job.set.isas);
        const bool applies = is_ours || source == DispatchPlan::any;
        if (is_ours) named_source |= mask;
        if (applies) (name == DispatchPlan::any ? whole_source : here_[name]) |= mask;
        anywhere_[name] |= mask;
      }
    }
  }

  IsaMask here(const std::string& symbol) const { return find(here_, symbol); }

  /// The linker may take this source's copy of an inline function for another's calls.
  IsaMask anywhere(const std::string& symbol) const { return find(anywhere_, symbol); }

  IsaMask of_functions_in(const Variants& variants) const {
    IsaMask mask = 0;
    for (const Object& object : variants.objects) {
      for (const Symbol& symbol : object.symbols)
        mask |= is_function(object, symbol) ? here(symbol.name) : 0;
    }
    return mask;
  }

  IsaMask named_source = 0, whole_source = 0;

 private:
  using Masks = std::unordered_map<std::string, IsaMask>;

  static IsaMask find(const Masks& masks, const std::string& symbol) {
    const auto found = masks.empty() ? masks.end() : masks.find(name_in_plan(symbol));
    return found == masks.end() ? 0 : found->second;
  }

  Masks here_, anywhere_;
};

}  // namespace

bool follows_plan(const Job& job) {
  return job.options.plan && job.set.isas.size() > 1 &&
         compiled_isas(job.options, job.set, job.source.text()).size() == job.set.isas.size();
}

std::vector<bool> planned_isas(const Job& job, const Variants& variants) {
  const Wishes wishes(job);
  const IsaMask mask =
      1 | wishes.named_source | wishes.whole_source | wishes.of_functions_in(variants);
  std::vector<bool> is_planned(job.set.isas.size());
  for (std::size_t isa = 0; isa < is_planned.size(); ++isa)
    is_planned[isa] = (mask >> isa & 1) != 0;
  return is_planned;
}

std::vector<NeededCopies> needed_copies(const Job& job, const Variants& variants,
                                        const std::vector<std::size_t>& servers,
                                        const Sameness& sameness) {
  const Wishes wishes(job);
  // Where the listed functions have been renamed or inlined, any may be the one that gains.
  const IsaMask whole =
      wishes.whole_source | (wishes.named_source & ~wishes.of_functions_in(variants));
  std::vector<NeededCopies> needed(servers.size());
  for (std::size_t isa = 1; isa < servers.size(); ++isa) {
    if (servers[isa] != isa || (whole >> isa & 1) != 0) continue;
    std::size_t lower = isa - 1;
    while (servers[lower] != lower ||
           !includes(job.set.isas[isa].features, job.set.isas[lower].features))
      --lower;
    needed[isa].others_from = lower;
    const Difference difference = sameness.between(isa, lower);
    for (const std::size_t each : variants.compiled()) {
      const Object& object = variants.objects[each];
      for (const Symbol& symbol : object.symbols) {
        if (!is_function(object, symbol)) continue;
        const bool is_inline = !object.sections[symbol.section].group.empty();
        const IsaMask gains = is_inline ? wishes.anywhere(symbol.name) : wishes.here(symbol.name);
        if ((gains >> isa & 1) != 0 || difference.reaches(object, symbol))
          needed[isa].functions.insert(symbol.name);
      }
    }
  }
  return needed;
}

}  // namespace isakit
