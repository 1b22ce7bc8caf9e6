#include "analysis/graph/module.hpp"

#include <algorithm>
#include <unordered_set>

#include "analysis/code/function_tables.hpp"
#include "analysis/graph/find_routes.hpp"
#include "analysis/graph/summary.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr std::size_t longest_name = 2048;

std::vector<Summary> summary_functions(const Image& image, std::vector<Mention>& mentions) {
  std::vector<Summary> summaries;
  summaries.reserve(image.functions.size() + image.functions.size() / 8);
  FlowGraph graph;
  walk_code(image, [&](const Body& body) {
    graph.build(body, {});
    summaries.push_back(summarise(image, body, graph));
    if (!image.sets.empty()) add_mentions(image, body, mentions);
  });
  std::sort(summaries.begin(), summaries.end(),
            [](const Summary& a, const Summary& b) { return a.address < b.address; });
  return summaries;
}

/// A program's entry point only hands main() to the C library, and the main() of a Rust program
/// only hands the real one to Rust's. In both, an address that is taken is as good as called.
void find_main(const Image& image, std::vector<Summary>& summaries) {
  constexpr std::size_t longest_trampoline = 20;
  std::vector<std::pair<std::uint64_t, bool>> work;  // with whether it is the entry point
  for (const Entry& entry : image.entries) {
    if (entry.entrance == Entrance::start) work.emplace_back(entry.address, entry.name.empty());
  }
  for (std::size_t at = 0; at < work.size(); ++at) {
    const std::optional<std::uint32_t> function = find_summary(summaries, work[at].first);
    if (!function || summaries[*function].length > longest_trampoline) continue;
    // A short main() may choose what to hand on by the CPU.
    if (summaries[*function].evidence != 0 && !work[at].second) continue;
    for (Summary::Link& link : summaries[*function].links) {
      if (link.kind != Edge::callback || link.gate != Gate::always) continue;
      link.kind = Edge::call;
      work.emplace_back(link.to, false);
    }
  }
}

/// An initialiser has no arguments. Flags before its own instructions that are not known to come
/// from a CPU test are guard variables and the like.
void open_initialisers(const Image& image, std::vector<Summary>& summaries) {
  for (const Entry& entry : image.entries) {
    if (entry.entrance != Entrance::initialiser || image.container != Container::elf) continue;
    const std::optional<std::uint32_t> function = find_summary(summaries, entry.address);
    if (!function || summaries[*function].has_legacy_sse) continue;
    for (Site& site : summaries[*function].sites) {
      if (!site.reads_os_state && site.gate == Gate::flag) site.gate = Gate::open;
    }
  }
}

/// Go's compiler and run time put the test right into the function that needs it, on copies of the
/// CPU's flags that are too many steps from CPUID to follow.
void trust_go_flags(const Image& image, std::vector<Summary>& summaries) {
  const auto is_gos = [](const Extent& function) { return function.name == "runtime.main"; };
  if (std::none_of(image.functions.begin(), image.functions.end(), is_gos)) return;
  for (Summary& summary : summaries) {
    const Extent* function = image.function_at(summary.address);
    if (function == nullptr || !contains(function->name, ".")) continue;  // C, through cgo
    for (Site& site : summary.sites) {
      if (site.gate == Gate::flag) site.gate = Gate::tested;
    }
  }
}

class Assembler {
 public:
  Assembler(const Image& image, const std::vector<Summary>& summaries, CpuTests tests)
      : image_(image), summaries_(summaries) {
    static_cast<Identity&>(module_) = image;
    module_.detects_cpu = tests.any;
    module_.leaks = std::move(tests.leaks);
    module_.areas.emplace_back();
    module_.first_import = static_cast<std::uint32_t>(summaries.size());
  }

  Module assemble() && {
    module_.functions.reserve(summaries_.size() + image_.imports.size());
    for (const Summary& summary : summaries_) add_function(summary);
    for (const Import& import : image_.imports) {
      const auto [known, is_new] = imports_.emplace(import.name, module_.size());
      if (is_new) add_node(import.slot, import.name).is_import = true;
    }
    for (Edge& edge : module_.edges) {
      if (edge.to >= module_.first_import) {
        edge.to = imports_.at(image_.imports[edge.to - module_.first_import].name);
      }
    }
    mark_pointers();
    add_roots();
    module_.edges.shrink_to_fit();
    module_.names.shrink_to_fit();
    return std::move(module_);
  }

 private:
  Function& add_node(std::uint64_t address, std::string_view name) {
    Function function{};
    function.address = address;
    function.first_edge = static_cast<std::uint32_t>(module_.edges.size());
    function.first_site = static_cast<std::uint32_t>(module_.sites.size());
    if (!name.empty()) {
      function.name = static_cast<std::uint32_t>(module_.names.size());
      module_.names.append(name.substr(0, longest_name)).push_back('\0');
    }
    return module_.functions.emplace_back(function);
  }

  void add_function(const Summary& summary) {
    const Extent* declared = image_.function_at(summary.address);
    Function& function = add_node(summary.address, declared != nullptr ? declared->name : "");
    function.has_legacy_sse = summary.has_legacy_sse;
    function.tells_cpu = summary.tells_cpu;
    const Region& region = *image_.region_at(summary.address);
    if (module_.areas.back().address != region.address) {
      module_.areas.push_back({region.role, std::string(region.member), region.address});
    }
    function.area = static_cast<std::uint32_t>(module_.areas.size() - 1);
    for (const Site& site : summary.sites) {
      module_.sites.push_back(site);
      module_.needs |= site.needs;
    }
    for (const Summary::Link& link : summary.links) {
      std::optional<std::uint32_t> to = find_summary(summaries_, link.to);
      if (const Import* import = to ? nullptr : image_.import_at(link.to)) {
        to = module_.first_import + static_cast<std::uint32_t>(import - image_.imports.data());
      }
      if (to) module_.edges.push_back({*to, link.gate, link.kind});
    }
  }

  void mark_pointers() {
    for (const Pointer& pointer : image_.pointers) {
      if (image_.region_at(pointer.slot) != nullptr && image_.region_at(pointer.slot)->is_linkage)
        continue;
      if (const auto function = find_summary(summaries_, pointer.target)) {
        module_.functions[*function].is_pointed_to = true;
      }
    }
    for (const Import& import : image_.imports) {
      const Region* region = image_.region_at(import.slot);
      if (region != nullptr && !region->is_linkage && image_.container == Container::elf) {
        module_.functions[imports_.at(import.name)].is_pointed_to = true;
      }
    }
  }

  /// A module with a CPU test may hold a table of methods for each ISA, and install only one.
  std::unordered_set<std::string_view> methods_with_twins() const {
    std::unordered_map<std::string_view, std::uint64_t> first;
    std::unordered_set<std::string_view> names;
    for (const Entry& entry : image_.entries) {
      if (!module_.detects_cpu || entry.entrance != Entrance::method) continue;
      if (first.emplace(entry.name, entry.address).first->second != entry.address) {
        names.insert(entry.name);
      }
    }
    return names;
  }

  void add_roots() {
    const std::unordered_set<std::string_view> twins = methods_with_twins();
    for (const Entry& entry : image_.entries) {
      const std::optional<std::uint32_t> function = find_summary(summaries_, entry.address);
      if (!function || (entry.entrance == Entrance::method && twins.count(entry.name) != 0))
        continue;
      module_.roots.push_back({*function, entry.entrance});
      module_.is_python_module |= is_python_entry(entry.name);
      if (entry.entrance == Entrance::exported && !entry.name.empty()) {
        module_.exports.emplace_back(Module::hash_of(entry.name.substr(0, longest_name)),
                                     *function);
      }
    }
    std::sort(module_.exports.begin(), module_.exports.end());
  }

  const Image& image_;
  const std::vector<Summary>& summaries_;
  Module module_;
  std::unordered_map<std::string_view, std::uint32_t> imports_;
};

}  // namespace

std::optional<std::uint32_t> Module::find_export(std::string_view name) const {
  const std::size_t hash = hash_of(name);
  const auto found = std::lower_bound(exports.begin(), exports.end(), std::pair(hash, 0U));
  if (found == exports.end() || found->first != hash) return std::nullopt;
  return found->second;
}

Module analyse(const Image& image) {
  std::vector<Mention> mentions;
  std::vector<Summary> summaries = summary_functions(image, mentions);
  CpuTests tests = find_cpu_tests(image, summaries);
  find_main(image, summaries);
  open_initialisers(image, summaries);
  trust_go_flags(image, summaries);
  Module module = Assembler(image, summaries, std::move(tests)).assemble();
  if (!image.sets.empty()) module.routes = find_routes(image, module, std::move(mentions));
  return module;
}

}  // namespace isakit
