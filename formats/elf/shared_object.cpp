#include "formats/elf/shared_object.hpp"

#include <algorithm>

#include "formats/bytes.hpp"
#include "formats/elf/records.hpp"
#include "isa/architecture.hpp"

namespace isakit {
namespace {

constexpr std::uint16_t segment_count = 4;
constexpr std::uint64_t headers_size =
    sizeof(elf::Header) + segment_count * sizeof(elf::ProgramHeader);
constexpr std::uint64_t section_alignment = 8;

// Writable sections lie a page higher than their offsets, which parts the segments with no padding.
std::uint64_t displacement(Arch arch, const OutputSection& section) {
  return section.writable ? architecture(arch).largest_page : 0;
}

std::vector<elf::ProgramHeader> segments_for(Arch arch,
                                             const std::vector<elf::SectionHeader>& table) {
  const auto span = [](std::uint32_t type, std::uint32_t access, const elf::SectionHeader& first,
                       const elf::SectionHeader& last, std::uint64_t alignment) {
    const std::uint64_t size = last.offset + last.size - first.offset;
    return elf::ProgramHeader{type,          access, first.offset, first.address,
                              first.address, size,   size,         alignment};
  };
  const auto data = std::find_if(table.begin(), table.end(), [](const auto& section) {
    return (section.flags & elf::shf_write) != 0;
  });
  const auto dynamic = std::find_if(
      data, table.end(), [](const auto& section) { return section.type == elf::sht_dynamic; });
  return {span(elf::pt_load, elf::pf_r | elf::pf_x, table.front(), data[-1],
               architecture(arch).largest_page),
          span(elf::pt_load, elf::pf_r | elf::pf_w, *data, table.back(),
               architecture(arch).largest_page),
          span(elf::pt_dynamic, elf::pf_r | elf::pf_w, *dynamic, *dynamic, section_alignment),
          span(elf::pt_gnu_stack, elf::pf_r | elf::pf_w, table.front(), table.front(), 16)};
}

elf::Header file_header(Arch arch, std::uint64_t table_offset, std::size_t section_count) {
  elf::Header header{};
  header.ident = {0x7f, 'E', 'L', 'F', 2, 1, 1};
  header.type = elf::et_dyn;
  header.machine = architecture(arch).elf_machine;
  header.version = 1;
  header.phoff = header.ehsize = sizeof header;
  header.phentsize = sizeof(elf::ProgramHeader);
  header.phnum = segment_count;
  header.shoff = table_offset;
  header.shentsize = sizeof(elf::SectionHeader);
  header.shnum = static_cast<std::uint16_t>(section_count);
  header.shstrndx = header.shnum - 1;
  return header;
}

}  // namespace

std::vector<std::uint64_t> lay_out(Arch arch, const std::vector<OutputSection>& sections) {
  std::vector<std::uint64_t> addresses;
  std::uint64_t offset = headers_size;
  for (const OutputSection& section : sections) {
    addresses.push_back(offset + displacement(arch, section));
    if (!section.name.empty()) offset += align_up(section.contents.size(), section_alignment);
  }
  return addresses;
}

std::uint16_t section_number(const std::vector<OutputSection>& sections, const std::string& name) {
  std::uint16_t number = 0;
  for (const OutputSection& section : sections) {
    if (section.name.empty()) continue;
    ++number;
    if (section.name == name) return number;
  }
  return 0;
}

std::string write_shared_object(Arch arch, const std::vector<OutputSection>& sections) {
  std::string file(headers_size, '\0');
  std::string names(1, '\0');
  const auto add_name = [&](const std::string& name) {
    names += name + '\0';
    return static_cast<std::uint32_t>(names.size() - name.size() - 1);
  };
  std::vector<elf::SectionHeader> table(1);
  for (const OutputSection& section : sections) {
    if (section.name.empty()) continue;
    const std::uint64_t flags = elf::shf_alloc | (section.writable ? elf::shf_write : 0) |
                                (section.executable ? elf::shf_execinstr : 0);
    table.push_back({add_name(section.name), section.type, flags,
                     file.size() + displacement(arch, section), file.size(),
                     section.contents.size(), section_number(sections, section.link), section.info,
                     section_alignment, section.entry_size});
    file += section.contents;
    file.resize(align_up(file.size(), section_alignment));
  }

  std::uint64_t at = sizeof(elf::Header);
  for (const elf::ProgramHeader& segment : segments_for(arch, table)) {
    store(file, at, segment);
    at += sizeof segment;
  }
  const std::uint32_t own_name = add_name(".shstrtab");
  table.push_back({own_name, elf::sht_strtab, 0, 0, file.size(), names.size(), 0, 0, 1, 0});
  file += names;
  file.resize(align_up(file.size(), section_alignment));
  store(file, 0, file_header(arch, file.size(), table.size()));
  for (const elf::SectionHeader& section : table) append(file, section);
  return file;
}

}  // namespace isakit
