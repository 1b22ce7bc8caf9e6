#include "analysis/evaluation/program.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/code/function_tables.hpp"

namespace isakit::evaluation {

Program::Program(const Module& whole)
    : module(whole),
      code(*module.code),
      image(code.image),
      walker_(image),
      users_(module.edges.size()),
      first_user_(module.size() + 1),
      first_data_(module.size() + 1),
      by_address_(code.data_uses) {
  for (std::uint32_t import = module.first_import; import < module.size(); ++import)
    imports_.emplace(module.name_of(import), import);
  for (const Edge& edge : module.edges) ++first_user_[edge.to];
  std::partial_sum(first_user_.begin(), first_user_.end(), first_user_.begin());
  for (std::uint32_t function = 0; function < module.first_import; ++function) {
    for (const Edge& edge : module.edges_of(function))
      users_[--first_user_[edge.to]] = {function, edge.gate, edge.kind};
  }
  for (const DataUse& use : code.data_uses) ++first_data_[use.function + 1];
  std::partial_sum(first_data_.begin(), first_data_.end(), first_data_.begin());
  std::stable_sort(by_address_.begin(), by_address_.end(),
                   [](const DataUse& a, const DataUse& b) { return a.address < b.address; });
  for (const Pointer& pointer : image.pointers) {
    const Region *from = image.region_at(pointer.slot), *to = image.region_at(pointer.target);
    if (from != nullptr && to != nullptr && to->writable && !to->is_fixed && !from->is_linkage &&
        (from->writable || image.container != Container::coff))
      pointed_to_.push_back(pointer.target);
  }
  std::sort(pointed_to_.begin(), pointed_to_.end());
  if (module.kind == Identity::program && module.needed.empty() &&
      image.makers.toolchain != Makers::go)
    find_c_start();
}

void Program::find_c_start() {
  std::vector<std::uint32_t> work;
  for (const Entry& entry : image.entries) {
    if (entry.entrance != Entrance::start || !entry.name.empty()) continue;
    // The entry point calls the library's start, and hands it main().
    const std::vector<Step> steps = walker_.body_at(entry.address).steps;
    const auto call =
        std::find_if(steps.begin(), steps.end(), [](const Step& step) { return step.is_call(); });
    const auto is_handed = [&](const Step& step) {
      return reference_of(image, step).kind == Reference::code;
    };
    const auto start = call != steps.end() ? module.function_at(call->callee) : std::nullopt;
    if (start && std::any_of(steps.begin(), call, is_handed) && c_start_.insert(*start).second)
      work.push_back(*start);
  }
  std::set<std::uint32_t> entries;
  for (const Root& root : module.roots) entries.insert(root.function);
  while (!work.empty()) {
    const Range<Edge> edges = module.edges_of(work.back());
    work.pop_back();
    for (const Edge& edge : edges) {
      const Range<Use> uses = uses_of(edge.to);
      const auto is_within = [&](const Use& use) {
        return use.user == edge.to || starts_c_library(use.user);
      };
      if (entries.count(edge.to) == 0 && !module.functions[edge.to].is_pointed_to &&
          std::all_of(uses.begin(), uses.end(), is_within) && c_start_.insert(edge.to).second)
        work.push_back(edge.to);
    }
  }
}

bool Program::is_pointed_to(std::uint64_t address) const {
  return std::binary_search(pointed_to_.begin(), pointed_to_.end(), address);
}

bool Program::is_kernel(std::uint32_t function) const {
  const Range<Site> sites = module.sites_of(function);
  return std::any_of(sites.begin(), sites.end(),
                     [](const Site& site) { return !site.reads_os_state; });
}

Abi Program::abi_of(std::uint32_t function) const {
  if (is_go_function(image, module.name_of(function))) return Abi::go;
  return image.container == Container::coff ? Abi::windows : Abi::standard;
}

const Body& Program::body_of(std::uint32_t function) {
  walker_.renew_budget();
  return walker_.body_at(module.functions[function].address);
}

bool Program::never_returns(std::uint32_t import) const {
  return walker_.never_returns(module.functions[import].address);
}

const Routine& Program::routine(std::uint32_t function) {
  auto known = routines_.find(function);
  if (known == routines_.end()) {
    known =
        routines_.emplace(function, routine_of(image, body_of(function), abi_of(function))).first;
  }
  return known->second;
}

Convention Program::convention_of(std::uint32_t function) const {
  return instruction_set_of(image.arch).convention(abi_of(function));
}

std::optional<std::uint32_t> Program::callee_at(std::uint64_t address) {
  if (image.is_code(address)) address = walker_.destination(address);
  if (const std::optional<std::uint32_t> function = module.function_at(address)) return function;
  const Import* import = image.import_at(address);
  const auto found = import != nullptr ? imports_.find(import->name) : imports_.end();
  if (found == imports_.end()) return std::nullopt;
  return found->second;
}

std::string_view Program::name_of(std::uint32_t function) const {
  return module.functions[function].address == code.getauxval ? "getauxval"
                                                              : module.name_of(function);
}

bool Program::is_imported_answer(std::uint64_t word) const {
  const auto after =
      std::upper_bound(code.imported_answers.begin(), code.imported_answers.end(), word + 7);
  return after != code.imported_answers.begin() &&
         word < after[-1] + imported_answer_size(image, after[-1]);
}

Range<Program::Use> Program::uses_of(std::uint32_t function) const {
  return {users_.data() + first_user_[function], users_.data() + first_user_[function + 1]};
}

Range<DataUse> Program::data_of(std::uint32_t function) const {
  return {code.data_uses.data() + first_data_[function],
          code.data_uses.data() + first_data_[function + 1]};
}

Range<DataUse> Program::uses_between(std::uint64_t start, std::uint64_t end) const {
  const auto from = [&](std::uint64_t address) {
    return std::partition_point(by_address_.data(), by_address_.data() + by_address_.size(),
                                [&](const DataUse& use) { return use.address < address; });
  };
  return {from(start), from(std::max(start, end))};
}

}  // namespace isakit::evaluation
