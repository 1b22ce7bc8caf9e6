// From clang-cl's objects to the model.
#include "formats/coff/msvc.hpp"

#include <algorithm>
#include <cstddef>
#include <unordered_map>

#include "formats/bytes.hpp"
#include "formats/coff/codeview.hpp"
#include "formats/coff/directives.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// Comes between the name of a section's family and what the model adds to it.
constexpr std::string_view joint = "$ ";
constexpr std::string_view list_start = ".init_array$ ";

// The C library calls what lies between .CRT$XCA and .CRT$XCZ, and likewise for the other letters.
// A section that holds anything but pointers is one of those bounds.
bool is_start_up_list(const Section& section) {
  return starts_with(section.name, ".CRT$X") && !contains(section.name, " ") &&
         !section.relocations.empty() && section.size() == 8 * section.relocations.size();
}

// Every function's section is called .text, and the variants' sections are paired by name.
void name_after_leaders(Object& object) {
  for (Symbol& symbol : object.symbols) {
    if (symbol.is_local() && starts_with(symbol.name, "__unnamed_")) symbol.name.insert(0, ".L");
    if (symbol.section == no_id || symbol.name.empty()) continue;
    Section& section = object.sections[symbol.section];
    const std::string& name = section.name;
    if (selection_of(section) != 0 && section.owner == no_id &&
        (name == ".text" || name == ".data" || name == ".rdata" || name == ".bss" ||
         name == ".xdata" || name == ".tls$")) {
      section.name += std::string(joint) + symbol.name;
    }
  }
}

Object read_msvc_object(std::string_view bytes) {
  Object object = read_coff_records(bytes, Container::msvc);
  for (Section& section : object.sections) {
    // The filter of an __except is a function of its own, in its parent's group.
    if (section.is_code()) section.owner = no_id;
    if (is_start_up_list(section)) {
      section.name = name_of_list(section.name);
      if (section.group.empty()) section.owner = no_id;
      if (section.owner != no_id) section.name += " " + section.group;
    }
    if (is_codeview(section)) remove_codeview_signature(section);
  }
  name_after_leaders(object);
  normalise_coff(object);
  return object;
}

std::string write_msvc_object(const Object& object) {
  Object arranged = object;
  arrange_for_msvc(arranged);
  return write_coff_records(arranged);
}

// The merged object has one symbol for each name that it leaves to others.
void share_guard_marks(const std::vector<Object*>& variants) {
  std::unordered_map<std::string_view, std::uint8_t> marks;
  for (const bool is_known : {false, true}) {
    for (Object* object : variants) {
      for (Symbol& symbol : object->symbols) {
        if (symbol.is_local() || symbol.is_defined()) continue;
        marks[symbol.name] |= symbol.other;
        if (is_known) symbol.other = marks[symbol.name];
      }
    }
  }
}

void reconcile(const std::vector<Object*>& variants, bool is_optional) {
  share_guard_marks(variants);
  unify_codeview(variants);
  reconcile_initialisers(variants, is_optional);
}

void require_agreement(Object& object, const std::string& key, const std::string& value) {
  add_directive(object, "FAILIFMISMATCH", key + "=" + value);
}

// The new header goes after the others, which moves all the rest, and its contents at the end.
template <class Header>
std::string add_section_to(std::string& bytes, std::size_t first_section, const Section& section) {
  constexpr std::uint32_t shift = sizeof(coff::SectionHeader);
  auto header = load<Header>(bytes, 0);
  std::size_t at = first_section;
  for (std::size_t index = 0; index < header.section_count; ++index, at += shift) {
    auto each = load<coff::SectionHeader>(bytes, at);
    for (std::uint32_t* offset : {&each.offset, &each.relocations_offset, &each.lines_offset})
      *offset += *offset == 0 ? 0 : shift;
    store(bytes, at, each);
  }
  ++header.section_count;
  header.symbols_offset += header.symbols_offset == 0 ? 0 : shift;
  store(bytes, 0, header);

  constexpr std::uint32_t four_bytes = 3 << coff::alignment_shift;
  coff::SectionHeader added{};
  section.name.copy(added.name.data(), added.name.size());
  added.size = static_cast<std::uint32_t>(section.size());
  added.offset = static_cast<std::uint32_t>(bytes.size() + shift);
  added.flags = coff::scn_data | coff::scn_read | four_bytes;
  slice(bytes, at, 0);
  return bytes.insert(at, bytes_of(added)) + section.bytes;
}

std::string add_section(std::string bytes, const Section& section) {
  if (!is_coff_object(bytes)) throw FormatError("it is not a COFF object for x86-64");
  const auto small = load<coff::Header>(bytes, 0);
  if (small.machine != coff::machine_x86_64)
    return add_section_to<coff::BigHeader>(bytes, sizeof(coff::BigHeader), section);
  return add_section_to<coff::Header>(bytes, sizeof small + small.optional_header_size, section);
}

}  // namespace

ObjectFormat msvc_format() {
  ObjectFormat format{is_coff_object, read_msvc_object, write_msvc_object, names_in_directives};
  format.reconcile = reconcile;
  format.require_agreement = require_agreement;
  format.add_section = add_section;
  format.needs_unwind_records = true;
  format.library_entry = "DllMain";
  // An initialiser in .CRT$XI* must return 0, and DllMain must not.
  format.library_entry_refusal = "load";
  return format;
}

std::string name_of_list(const std::string& name_in_file) {
  return std::string(list_start) + name_in_file;
}

std::string name_in_file(const std::string& name) {
  if (starts_with(name, list_start))
    return std::string(split(std::string_view(name).substr(list_start.size()), ' ').front());
  return starts_with(name, ".rodata.isakit") ? ".rdata" : name.substr(0, name.find(joint));
}

}  // namespace isakit
