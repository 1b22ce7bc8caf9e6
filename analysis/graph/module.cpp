#include "analysis/graph/module.hpp"

#include <algorithm>
#include <unordered_set>

#include "analysis/code/host_entries.hpp"
#include "analysis/code/makers.hpp"
#include "analysis/graph/code.hpp"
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
  std::vector<std::uint64_t> work;
  for (const Entry& entry : image.entries) {
    if (entry.entrance == Entrance::start) work.push_back(entry.address);
  }
  for (std::size_t at = 0; at < work.size(); ++at) {
    const std::optional<std::uint32_t> function = find_summary(summaries, work[at]);
    if (!function || summaries[*function].length > longest_trampoline) continue;
    for (Summary::Link& link : summaries[*function].links) {
      if (link.kind != Edge::callback || link.gate != Gate::always) continue;
      link.kind = Edge::call;
      work.push_back(link.to);
    }
  }
}

void mark_entries(const Image& image, std::vector<Summary>& summaries) {
  for (const Entry& entry : image.entries) {
    const std::optional<std::uint32_t> function = find_summary(summaries, entry.address);
    if (!function) continue;
    Summary& summary = summaries[*function];
    summary.is_resolver |= entry.entrance == Entrance::resolver;
    summary.is_initialiser |= entry.entrance == Entrance::initialiser;
    if (summary.is_initialiser) open_initialiser(image, summary);
  }
}

class Assembler {
 public:
  Assembler(const Image& image, const std::vector<Summary>& summaries, bool detects_cpu)
      : image_(image), summaries_(summaries) {
    static_cast<Identity&>(module_) = image;
    module_.detects_cpu = detects_cpu;
    module_.areas.emplace_back();
    module_.variant_bytes = image.variant_bytes();
    for (const Region& region : image.regions) module_.code_bytes += region.code ? region.size : 0;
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
    function.is_resolver = summary.is_resolver;
    function.is_initialiser = summary.is_initialiser;
    function.never_returns = summary.never_returns;
    function.reads_cpu_text = summary.reads_cpu_text;
    function.is_exempt = summary.is_exempt;
    function.length = static_cast<std::uint16_t>(std::min<std::size_t>(summary.length, UINT16_MAX));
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
      if (!to) continue;
      const bool is_for_host = *to < module_.first_import && summaries_[*to].serves_host;
      module_.edges.push_back(
          {*to, link.gate, is_for_host ? std::min(link.kind, Edge::installed) : link.kind});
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
      if (region != nullptr && !region->is_linkage && image_.container != Container::coff) {
        module_.functions[imports_.at(import.name)].is_pointed_to = true;
      }
    }
  }

  /// A module with a CPU test may hold a table of methods for each ISA, and install only one.
  std::unordered_set<std::string_view> methods_with_twins() const {
    std::unordered_map<std::string_view, std::uint64_t> first;
    std::unordered_set<std::string_view> names;
    for (const Entry& entry : image_.entries) {
      if (!module_.detects_cpu || entry.entrance != Entrance::method || entry.name.empty())
        continue;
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
      module_.is_for_host |= is_host_entry(entry.name) || entry.entrance == Entrance::method;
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

std::optional<std::uint32_t> Module::function_at(std::uint64_t address) const {
  const auto first = functions.begin(), last = first + first_import;
  const auto found = std::partition_point(
      first, last, [&](const Function& each) { return each.address < address; });
  if (found == last || found->address != address) return std::nullopt;
  return static_cast<std::uint32_t>(found - first);
}

Module analyse(Image image, std::shared_ptr<const void> owner) {
  std::vector<Mention> mentions;
  std::vector<Summary> summaries = summary_functions(image, mentions);
  mark_entries(image, summaries);
  find_main(image, summaries);
  Code code = find_askers(image, summaries);
  Module module = Assembler(image, summaries, !code.askers.empty()).assemble();
  if (!image.sets.empty()) module.routes = find_routes(image, module, std::move(mentions));
  if (module.needs.any()) module.makers = find_makers(image);
  module.speaks_of_isas = module.is_python_module && mentions_any(image, words_of_choosers());
  if (!module.detects_cpu) return module;
  module.code = std::make_shared<Code>(Code{std::move(owner), std::move(image),
                                            std::move(code.data_uses), std::move(code.askers),
                                            std::move(code.imported_answers), code.getauxval});
  return module;
}

}  // namespace isakit
