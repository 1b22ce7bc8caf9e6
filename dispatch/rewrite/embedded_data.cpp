#include "dispatch/rewrite/embedded_data.hpp"

#include <algorithm>

#include "formats/section_kinds.hpp"

namespace isakit {
namespace {

// An immediate after a displacement makes an address seem up to this much lower than it is.
constexpr std::int64_t slack = 4;

// One variant's section, and the part of it that the global symbols are in.
struct Part {
  Object* object = nullptr;
  SectionId section = no_id;
  std::uint64_t begin = ~std::uint64_t{0}, last_symbol = 0, end = 0;
  std::uint64_t first_used = ~std::uint64_t{0};  // by a local name

  const std::string& bytes() const { return object->sections[section].bytes; }
};

void find_end(Part& part, const Machine& machine) {
  part.end = part.bytes().size();
  for (const Section& from : part.object->sections) {
    for (const Relocation& relocation : from.relocations) {
      if (relocation.symbol == no_id || !from.is_loaded()) continue;
      const Symbol& symbol = part.object->symbols[relocation.symbol];
      if (symbol.section != part.section || !symbol.is_local()) continue;
      const std::int64_t distance = symbol.type == Symbol::section_start
                                        ? relocation.addend + machine.bias(from, relocation)
                                        : 0;
      const auto to = static_cast<std::uint64_t>(
          std::max<std::int64_t>(static_cast<std::int64_t>(symbol.value) + distance, 0));
      part.first_used = std::min(part.first_used, to);
      if (to >= part.last_symbol && to > part.begin) part.end = std::min(part.end, to + slack);
    }
  }
}

// What is left keeps its alignment, and loses the bytes before the first that is used.
void separate(const Part& part, std::uint64_t size) {
  Object& object = *part.object;
  Section moved = object.sections[part.section];
  const std::uint64_t begin = part.begin - part.begin % moved.alignment;
  const std::uint64_t dropped =
      std::min(part.first_used, moved.bytes.size()) / moved.alignment * moved.alignment;
  moved.bytes = std::string(part.begin - begin, '\0') + moved.bytes.substr(part.begin, size);
  const SectionId id = object.add(std::move(moved));
  object.sections[part.section].bytes.erase(0, dropped);
  for (Symbol& symbol : object.symbols) {
    if (symbol.section != part.section || symbol.type == Symbol::section_start) continue;
    const bool moves = !symbol.is_local();
    symbol.value -= moves ? begin : std::min(dropped, symbol.value);
    if (moves) symbol.section = id;
  }
  for (Section& from : object.sections) {
    for (Relocation& relocation : from.relocations) {
      if (relocation.symbol == no_id) continue;
      const Symbol& symbol = object.symbols[relocation.symbol];
      if (symbol.section == part.section && symbol.type == Symbol::section_start)
        relocation.addend -= static_cast<std::int64_t>(dropped);
    }
  }
}

}  // namespace

void separate_embedded_data(std::vector<Object>& variants, const Machine& machine) {
  std::vector<Part> parts;
  for (Object& object : variants) {
    Part part{&object};
    for (const Symbol& symbol : object.symbols) {
      if (symbol.is_local() || symbol.section == no_id) continue;
      const Section& section = object.sections[symbol.section];
      if (!is_for_nameless_constants(section) || !section.relocations.empty()) continue;
      if (part.section != no_id && part.section != symbol.section) continue;
      part.section = symbol.section;
      part.begin = std::min(part.begin, symbol.value);
      part.last_symbol = std::max(part.last_symbol, symbol.value + symbol.size);
    }
    if (part.section == no_id || part.last_symbol > part.bytes().size()) continue;
    find_end(part, machine);
    parts.push_back(part);
  }
  const auto is_as_first = [&](const Part& part) { return part.bytes() == parts.front().bytes(); };
  if (std::all_of(parts.begin(), parts.end(), is_as_first)) return;
  // Where the data ends is not recorded. It is taken to reach as far as the variants agree.
  std::uint64_t size = ~std::uint64_t{0};
  for (const Part& part : parts) {
    const std::string_view ours =
        std::string_view(part.bytes()).substr(part.begin, part.end - part.begin);
    const std::string_view first =
        std::string_view(parts.front().bytes()).substr(parts.front().begin);
    size = std::min<std::uint64_t>(
        size,
        std::mismatch(ours.begin(), ours.end(), first.begin(), first.end()).first - ours.begin());
  }
  for (const Part& part : parts) {
    // The rest must be padding, or else the data itself differs, which is refused later.
    const std::uint64_t next = part.end == part.bytes().size() ? part.end : part.end - slack;
    if (part.begin + size < part.last_symbol ||
        part.bytes().find_first_not_of('\0', part.begin + size) < next)
      return;
  }
  for (const Part& part : parts) separate(part, size);
}

}  // namespace isakit
