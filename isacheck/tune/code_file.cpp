#include "isacheck/tune/code_file.hpp"

#include <algorithm>

#include "formats/isakit/plan.hpp"
#include "formats/object.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit::tune {

CodeFile::CodeFile(std::string path, const std::string& path_to_open) : path_(std::move(path)) {
  try {
    if (path_to_open.empty()) return;
    mapped_ = std::make_unique<MappedFile>(path_to_open);
    const ElfFile file(mapped_->bytes());
    if (!file.arch() || read_manifest(file).empty()) return;
    image_.emplace(load_elf(file));
    segments_ = file.segments();
    read_symbols(file);
    if (const ElfSection* strings = file.find_section(".debug_str"))
      debug_strings_ = file.contents(*strings);
  } catch (const Error&) {
    image_.reset();
  }
}

const Image& CodeFile::image() const {
  if (!image_) throw std::logic_error("only a fat file is read");
  return *image_;
}

// Each object's local symbols follow its source's name. An inline function's is hidden, and linkers
// put it anywhere.
void CodeFile::read_symbols(const ElfFile& file) {
  const ElfSection* const table = file.section_of_type(elf::sht_symtab);
  if (table == nullptr) return;
  std::string_view source;
  for (const ElfSymbol& symbol : file.symbols(*table)) {
    if (symbol.type == Symbol::file) source = symbol.name.substr(symbol.name.rfind('/') + 1);
    has_plan_ |= symbol.name == DispatchPlan::mark;
    const Region* const region = image().region_at(symbol.value);
    if (symbol.type != Symbol::function || symbol.size == 0 || region == nullptr || !region->role)
      continue;
    has_symbols_ |= region->role->kind == CodeRole::variant && contains(symbol.name, ".");
    const bool has_source = symbol.binding == Symbol::local && !starts_with(source, "<") &&
                            (symbol.other & Symbol::visibility_mask) == Symbol::visible;
    functions_.push_back({symbol.value, symbol.size, symbol.name, has_source ? source : ""});
  }
  const auto order = [](const FunctionSymbol& each) {
    return std::tuple(each.address, each.source.empty(), each.name);
  };
  std::sort(functions_.begin(), functions_.end(),
            [&](const auto& a, const auto& b) { return order(a) < order(b); });
  functions_.erase(std::unique(functions_.begin(), functions_.end(),
                               [](const auto& a, const auto& b) { return a.address == b.address; }),
                   functions_.end());
}

std::uint64_t CodeFile::address_of(std::uint64_t offset) const {
  for (const elf::ProgramHeader& segment : segments_) {
    if (segment.type == elf::pt_load && offset - segment.offset < segment.file_size)
      return segment.address + offset - segment.offset;
  }
  return 0;
}

std::optional<CodeRole> CodeFile::variant_at(std::uint64_t address) const {
  const Region* const region = image().region_at(address);
  if (region == nullptr || !region->role || region->role->kind != CodeRole::variant ||
      image().sets[region->role->set].isas.size() == 1)
    return std::nullopt;
  return region->role;
}

bool CodeFile::follows_a_call(std::uint64_t address) const {
  constexpr std::uint64_t shortest_call = 2, longest_call = 7;
  for (std::uint64_t length = shortest_call; length <= longest_call; ++length) {
    const std::string_view bytes = image().bytes_at(address - length);
    if (bytes.empty()) continue;
    const Instruction before = decode_instruction(image().arch, bytes, address - length);
    if (before.is_call() && before.length == length) return true;
  }
  return false;
}

const FunctionSymbol* CodeFile::function_at(std::uint64_t address) const {
  const auto next = std::partition_point(functions_.begin(), functions_.end(),
                                         [&](const auto& each) { return each.address <= address; });
  const bool is_inside =
      has_symbols_ && next != functions_.begin() && address - next[-1].address < next[-1].size;
  return is_inside ? &next[-1] : nullptr;
}

void CodeFile::find_callers() const {
  std::vector<std::string> names;
  names.reserve(functions_.size());
  for (const FunctionSymbol& each : functions_) names.push_back(name_in_plan(each.name));
  Walker walker(image());
  for (std::size_t at = 0; at < functions_.size(); ++at) {
    const FunctionSymbol& caller = functions_[at];
    if (!variant_at(caller.address)) {
      // A stub for calls within one source has a suffix, and goes by its function's name here.
      callers_[names[at]].has_stub |= !contains(caller.name, ".");
      continue;
    }
    for (const Step& step : walker.body_at(caller.address).steps) {
      const FunctionSymbol* const callee = step.callee != 0 ? function_at(step.callee) : nullptr;
      if (callee == nullptr) continue;
      Callers& callers = callers_[names[callee - functions_.data()]];
      if (caller.source.empty()) callers.inline_functions.insert(names[at]);
      if (!caller.source.empty()) callers.sources.emplace(caller.source);
    }
  }
}

NameSet CodeFile::sources_calling(const std::string& name) const {
  constexpr std::size_t a_few = 3;
  if (callers_.empty()) find_callers();
  NameSet sources, seen = {name};
  bool has_stub = false;
  for (Words pending = {name}; !pending.empty();) {
    const Callers& callers = callers_[pending.back()];
    pending.pop_back();
    sources.insert(callers.sources.begin(), callers.sources.end());
    has_stub |= callers.has_stub;
    for (const std::string& caller : callers.inline_functions) {
      if (seen.insert(caller).second) pending.push_back(caller);
    }
  }
  if (sources.size() > a_few) sources.clear();
  if (has_stub || sources.empty()) sources.emplace(DispatchPlan::any);
  return sources;
}

std::vector<std::string_view> CodeFile::recorded_options() const {
  std::vector<std::string_view> producers;
  // isacc gives this option to each variant, which tells those from most other sources.
  for (const std::string_view text : split(debug_strings_, '\0')) {
    if (starts_with(text, "GNU ") && contains(text, "-ffunction-sections"))
      producers.push_back(text);
  }
  return producers;
}

}  // namespace isakit::tune
