#include "analysis/input/binary.hpp"

#include <algorithm>

#include "formats/archive/reader.hpp"
#include "formats/bytes.hpp"
#include "isa/architecture.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

using namespace std::string_view_literals;

/// The file is sound, but of a kind that the audit does not read.
class Unsupported : public Error {
 public:
  using Error::Error;
};

struct ForeignFormat {
  std::string_view mark, description;
};

constexpr ForeignFormat foreign_formats[] = {
    {"\xCF\xFA\xED\xFE", "a Mach-O file, for macOS"},
    {"\xCE\xFA\xED\xFE", "a Mach-O file, for macOS"},
    {"\xCA\xFE\xBA\xBE\0\0\0"sv, "a universal Mach-O file, for macOS"},
    {"BC\xC0\xDE", "LLVM bitcode, which is compiled at link time. Check what is linked from it"},
    {"!<thin>\n", "a thin archive. Check the objects that it names"},
};

/// It starts as a universal Mach-O file does, but its version is above any count of architectures.
bool is_java_class(std::string_view head) {
  constexpr unsigned char first_version = 45;
  return starts_with(head, "\xCA\xFE\xBA\xBE") && head.size() >= 8 &&
         static_cast<unsigned char>(head[7]) >= first_version;
}

const ForeignFormat* foreign_format(std::string_view head) {
  if (is_java_class(head)) return nullptr;

  const ForeignFormat* found =
      std::find_if(std::begin(foreign_formats), std::end(foreign_formats),
                   [&](const ForeignFormat& format) { return starts_with(head, format.mark); });
  return found == std::end(foreign_formats) ? nullptr : found;
}

bool is_static_archive(std::string_view head) {
  return starts_with(head, "!<arch>\n") && !starts_with(head, "!<arch>\ndebian-binary");
}

ElfFile open_elf(std::string_view bytes) {
  const auto [size_class, byte_order] = load<std::array<char, 2>>(bytes, 4);
  if (size_class == 1) throw Unsupported("it is a 32-bit ELF file");
  if (byte_order == 2) throw Unsupported("it is a big-endian ELF file");
  ElfFile file(bytes);
  if (!file.arch()) {
    throw Unsupported("it is for neither " + architecture_titles("nor") + ", but for ELF machine " +
                      std::to_string(file.header().machine));
  }
  const ElfSection* text = file.find_section(".text");
  if (text != nullptr && text->type == elf::sht_nobits) {
    throw Unsupported("it holds only debug information");
  }
  return file;
}

void refuse_slim_lto(const ElfFile& file) {
  const ElfSection* table = file.find_section(".symtab");
  if (table == nullptr) return;
  for (const ElfSymbol& symbol : file.symbols(*table)) {
    if (symbol.name != "__gnu_lto_slim") continue;
    throw Unsupported("its code is compiled at link time (LTO). Check what is linked from it");
  }
}

Image read_elf(std::string_view bytes) {
  const ElfFile file = open_elf(bytes);
  const std::uint16_t type = file.header().type;
  if (type == elf::et_exec || type == elf::et_dyn) return load_elf(file);
  if (type != elf::et_rel) throw Unsupported("it is no program, library or object");
  refuse_slim_lto(file);
  return link_objects({{"", file}});
}

Image read_static_archive(std::string_view bytes) {
  std::deque<std::string> storage;
  std::vector<ObjectMember> members;
  ArchiveReader reader(bytes);
  int indexes = 0;
  while (const std::optional<ArchiveMember> member = reader.next()) {
    // Only Microsoft's archives have two, and libarchive cannot read the names that follow.
    if (member->name == "/" && ++indexes == 2)
      throw Unsupported("it is a Windows static or import library");
    if (const ForeignFormat* format = foreign_format(reader.head())) {
      throw Unsupported("it holds " + std::string(format->description));
    }
    if (!is_elf(reader.head())) continue;
    const std::string_view name = storage.emplace_back(member->name);
    const ElfFile file = open_elf(storage.emplace_back(reader.contents()));
    refuse_slim_lto(file);
    if (file.header().type != elf::et_rel ||
        (!members.empty() && file.arch() != members.front().file.arch())) {
      throw Unsupported("its members cannot be linked together. Unpack it and check the folder");
    }
    members.push_back({name, file});
  }
  if (members.empty()) throw Unsupported("it is a static archive with no ELF objects");
  return link_objects(members, std::move(storage));
}

Image read_image(std::string_view bytes) {
  if (is_elf(bytes)) return read_elf(bytes);
  if (is_static_archive(bytes)) return read_static_archive(bytes);
  if (pe_arch(bytes)) return load_pe(PeFile(bytes));
  if (pe_machine(bytes) != 0) {
    Words titles;
    for (const Architecture& each : architectures()) {
      if (each.pe_machine != 0) titles.emplace_back(each.title);
    }
    throw Unsupported("it is a Windows file, but not for " + listed(titles, "or"));
  }
  if (const ForeignFormat* format = foreign_format(bytes)) {
    throw Unsupported("it is " + std::string(format->description));
  }
  if (starts_with(bytes, "#!"))
    throw Unsupported("it is a script. Check the programs that it runs");
  if (bytes.empty()) throw Unsupported("it is empty");
  throw Unsupported("it is not an ELF or PE file, a static library or an archive");
}

}  // namespace

bool is_binary(std::string_view head) {
  return is_elf(head) || is_static_archive(head) || pe_machine(head) != 0 ||
         foreign_format(head) != nullptr;
}

Binary read_binary(std::string_view bytes, const std::shared_ptr<const void>& owner) {
  try {
    return {std::make_shared<Module>(analyse(read_image(bytes), owner)), Verdict::clean, "",
            read_packing(bytes)};
  } catch (const Unsupported& reason) {
    return {nullptr, Verdict::not_checked, reason.what()};
  } catch (const Error& error) {
    return {nullptr, Verdict::unreadable, error.what()};
  } catch (const std::bad_alloc&) {
    return {nullptr, Verdict::unreadable, "there is not enough memory to read it"};
  }
}

}  // namespace isakit
