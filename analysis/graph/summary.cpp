#include "analysis/graph/summary.hpp"

#include <algorithm>
#include <tuple>

#include "analysis/code/function_tables.hpp"
#include "analysis/code/host_entries.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

/// Threads, OpenMP regions and cgo.
bool calls_its_argument(std::string_view name) {
  return name == "runtime.cgocall" || name == "pthread_create" || name == "thrd_create" ||
         name == "CreateThread" || starts_with(name, "_beginthread") ||
         starts_with(name, "GOMP_parallel") || name == "__kmpc_fork_call";
}

/// Where step `at` is the instruction of an out-of-line atomic: the flag that guards it. Else 0.
std::uint64_t atomics_flag_before(const Image& image, const Body& body, std::size_t at) {
  if (at < 2) return 0;
  const Step &reading = body.steps[at - 2], &branch = body.steps[at - 1];
  const bool matches =
      reading.access == Access::read && branch.flow == Flow::branch &&
      instruction_set_of(image.arch)
          .tests_atomics_flag(image.bytes_at(reading.address), image.bytes_at(branch.address));
  return matches ? reading.target : 0;
}

bool serves_unwinding(const Image& image, const Step& step, Gate gate) {
  return gate != Gate::always &&
         instruction_set_of(image.arch).serves_unwinding(image.bytes_at(step.address));
}

void add_site(const Image& image, const Step& step, Gate gate, std::vector<Site>& sites) {
  const bool reads_os_state = step.is(Instruction::reads_os_state);
  auto site = std::find_if(sites.begin(), sites.end(), [&](const Site& known) {
    return known.needs == step.needs && known.reads_os_state == reads_os_state;
  });
  if (site != sites.end() && site->gate <= gate) return;
  if (site == sites.end()) site = sites.emplace(site);
  *site = {step.address, step.needs, gate, reads_os_state, {}};
  image.bytes_at(step.address).copy(site->bytes.data(), site->bytes.size());
}

std::string_view name_at(const Image& image, std::uint64_t callee) {
  const Import* import = image.import_at(callee);
  const Extent* function = import == nullptr ? image.function_at(callee) : nullptr;
  return import != nullptr ? import->name : function != nullptr ? function->name : "";
}

/// How the function whose address step `at` takes is used, judged by the transfer that follows.
Edge::Kind use_of_address(const Image& image, const Body& body, std::size_t at) {
  constexpr int longest_set_up = 24;
  for (int count = 0; count < longest_set_up && at != Step::none;
       ++count, at = body.steps[at].next) {
    const Step& step = body.steps[at];
    if (step.flow == Flow::next) continue;
    if (step.callee == 0 || step.flow == Flow::branch) break;
    const std::string_view name = name_at(image, step.callee);
    return calls_its_argument(name) ? Edge::call
           : takes_callbacks(name)  ? Edge::installed
                                    : Edge::callback;
  }
  return Edge::address;
}

/// Most programs read /proc/cpuinfo only to count cores. The others have a feature's name, or that
/// of the line, among the nearby strings.
bool speaks_of_features(const Image& image, std::uint64_t address) {
  constexpr std::uint64_t span = 4096;
  constexpr std::string_view words[] = {"flags", "Features", "avx", "AVX", "sse3", "sse4", "asimd"};
  const std::uint64_t start = address - std::min(span, address - image.region_at(address)->address);
  const std::string_view strings = image.bytes_at(start).substr(0, 2 * span);
  return std::any_of(std::begin(words), std::end(words),
                     [&](std::string_view word) { return contains(strings, word); });
}

void drop_repeats(Summary& summary) {
  auto& links = summary.links;
  std::sort(links.begin(), links.end(), [](const auto& a, const auto& b) {
    return std::tie(a.to, a.kind, a.gate) < std::tie(b.to, b.kind, b.gate);
  });
  const auto is_same = [](const auto& a, const auto& b) {
    return a.to == b.to && a.kind == b.kind;
  };
  links.erase(std::unique(links.begin(), links.end(), is_same), links.end());
  links.shrink_to_fit();
  auto& data = summary.data;
  std::sort(data.begin(), data.end(), [](const DataUse& a, const DataUse& b) {
    return std::tie(a.address, a.access, a.gate) < std::tie(b.address, b.access, b.gate);
  });
  const auto is_same_use = [](const DataUse& a, const DataUse& b) {
    return a.address == b.address && a.access == b.access;
  };
  data.erase(std::unique(data.begin(), data.end(), is_same_use), data.end());
  data.shrink_to_fit();
}

void add_data_uses(const Image& image, const Step& step, Gate gate, std::vector<DataUse>& uses) {
  const auto add = [&](std::uint64_t address, Access access) {
    const Region* region = image.region_at(address);
    // The GOT, and MinGW's .refptr slots, only stand for the address.
    const std::uint64_t target =
        region != nullptr && access == Access::read &&
                (region->is_linkage || (!region->writable && image.container == Container::coff))
            ? image.pointer_at(address)
            : 0;
    if (target != 0 && !image.is_code(target)) {
      address = target;
      access = Access::address;
      region = image.region_at(address);
    }
    if (region != nullptr && region->is_linkage && image.kind != Identity::object) return;
    // Constants hold pointers only where those need no relocation, or in a PE file.
    if (region != nullptr && !region->code &&
        (region->writable || image.fixed_addresses || image.container == Container::coff))
      uses.push_back({address, 0, access, gate});
  };
  if (step.is(Instruction::indexes)) {
    // MSVC counts from a register that holds the image's base.
    if (image.fixed_addresses || image.container == Container::coff)
      add(image.base + step.target, Access::address);
  } else if (step.access != Access::none) {
    add(step.target, step.access);
  }
  if (image.fixed_addresses && step.is(Instruction::moves_constant))
    add(static_cast<std::uint64_t>(step.immediate), Access::address);
}

/// Node-API's descriptors may be built on the stack, far from the call that is given them.
void note_host_calls(const Image& image, Summary& summary) {
  bool defines_properties = false;
  for (const Summary::Link& link : summary.links) {
    const Import* import = image.is_code(link.to) ? nullptr : image.import_at(link.to);
    if (import == nullptr) continue;
    summary.serves_host |= serves_callbacks(import->name);
    defines_properties |= starts_with(import->name, "napi_define_");
  }
  for (Summary::Link& link : summary.links) {
    if (defines_properties && link.kind != Edge::call) link.kind = Edge::installed;
  }
}

/// Go's compiler puts the test right into the function that needs it, and its run time passes the
/// answers through structures that are not followed.
void trust_go_flags(const Image& image, Summary& summary) {
  if (summary.sites.empty() || !is_go_function(image, name_at(image, summary.address))) return;
  for (Site& site : summary.sites) {
    if (site.gate == Gate::flag) site.gate = Gate::tested;
  }
}

}  // namespace

Reference reference_of(const Image& image, const Step& step) {
  if (step.callee != 0) return {Reference::call, step.callee};
  const bool by_constant = image.fixed_addresses && step.is(Instruction::moves_constant);
  if (by_constant && image.is_code(static_cast<std::uint64_t>(step.immediate))) {
    return {Reference::code, static_cast<std::uint64_t>(step.immediate)};
  }
  if (step.access == Access::none && !by_constant) return {};
  std::uint64_t address =
      step.access == Access::none ? static_cast<std::uint64_t>(step.immediate) : step.target;
  const Region* region = image.region_at(address);
  if (region == nullptr) return {};
  bool is_address = step.access == Access::none || step.access == Access::address;
  if (step.access == Access::read && (region->writable || image.container == Container::coff)) {
    if (const std::uint64_t target = image.pointer_at(address)) {
      address = target;
      is_address = true;
      region = image.region_at(address);
    }
  }
  if (region == nullptr) return {};
  if (region->code && is_address && image.function_at(address) != nullptr) {
    return {Reference::code, address};
  }
  if (image.import_at(address) != nullptr) return {Reference::import, address};
  if (region->writable || !is_address) return {};
  return {region->code ? Reference::code : Reference::constant, address};
}

Summary summarise(const Image& image, const Body& body, const FlowGraph& graph) {
  Summary summary;
  summary.address = body.address;
  summary.length = body.steps.size();
  for (std::size_t at = 0; at < body.steps.size(); ++at) {
    const Step& step = body.steps[at];
    const Gate gate = graph.gate_of(at);
    if (step.needs.any() && !serves_unwinding(image, step, gate)) {
      if (const std::uint64_t flag = atomics_flag_before(image, body, at)) {
        summary.atomics_flag = flag;
      } else {
        add_site(image, step, gate, summary.sites);
      }
    }
    const Reference reference = reference_of(image, step);
    if (reference.kind == Reference::call) {
      summary.links.push_back({reference.address, gate, Edge::call});
    } else if (reference.kind == Reference::code || reference.kind == Reference::import) {
      summary.links.push_back({reference.address, gate, use_of_address(image, body, at)});
    } else if (reference.kind == Reference::constant) {
      const std::string_view text = image.bytes_at(reference.address);
      // The second starts the names of features for macOS's sysctl.
      summary.reads_cpu_text |=
          (starts_with(text, "/proc/cpuinfo") && speaks_of_features(image, reference.address)) ||
          (starts_with(text, "hw.optional.") && image.container == Container::macho);
    }
    add_data_uses(image, step, gate, summary.data);
    summary.asks_cpu |= step.is(Instruction::identifies_cpu);
    summary.has_legacy_sse |= step.is(Instruction::legacy_sse);
  }
  summary.never_returns = !graph.returns();
  drop_repeats(summary);
  note_host_calls(image, summary);
  trust_go_flags(image, summary);
  return summary;
}

void open_initialiser(const Image& image, Summary& summary) {
  if (image.container == Container::coff || summary.has_legacy_sse) return;
  for (Site& site : summary.sites) {
    if (!site.reads_os_state && site.gate == Gate::flag) site.gate = Gate::open;
  }
}

std::optional<std::uint32_t> find_summary(const std::vector<Summary>& summaries,
                                          std::uint64_t address) {
  const auto found =
      std::partition_point(summaries.begin(), summaries.end(),
                           [&](const Summary& each) { return each.address < address; });
  if (found == summaries.end() || found->address != address) return std::nullopt;
  return static_cast<std::uint32_t>(found - summaries.begin());
}

}  // namespace isakit
