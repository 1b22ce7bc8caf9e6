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
    {"BC\xC0\xDE", "LLVM bitcode, which is compiled at link time. Check what is linked from it"},
    {"\xDE\xC0\x17\x0B",
     "LLVM bitcode, which is compiled at link time. Check what is linked from it"},
    {"!<thin>\n", "a thin archive. Check the objects that it names"},
    {"7z\xBC\xAF\x27\x1C", "a 7-Zip archive. Unpack it and check the folder"},
    {"Rar!\x1A\x07", "a RAR archive. Unpack it and check the folder"},
    {"MSCF\0\0\0\0"sv, "a cabinet archive. Unpack it and check the folder"},
    {"xar!\0"sv, "a xar archive, as macOS's installers are. Unpack it and check the folder"},
    {"hsqs", "a SquashFS image, as a snap is. Unpack it and check the folder"},
};

const ForeignFormat* foreign_format(std::string_view head) {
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
    if (is_macho(reader.head()))
      throw Unsupported("it is a static library for macOS. Check what is linked from it");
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

Image read_macho(std::string_view bytes) {
  if (bytes.front() == '\xCE') throw Unsupported("it is a 32-bit Mach-O file");
  const MachOFile file(bytes);
  if (!file.arch())
    throw Unsupported("it is a Mach-O file for neither " + architecture_titles("nor"));
  if (file.kind() == MachOFile::other)
    throw Unsupported("it is a Mach-O file, but no program or library");
  if (file.is_encrypted()) throw Unsupported("its code is encrypted. Check it as it was built");
  return load_macho(file);
}

Image read_image(std::string_view bytes) {
  if (is_elf(bytes)) return read_elf(bytes);
  if (is_static_archive(bytes)) return read_static_archive(bytes);
  if (pe_arch(bytes)) return load_pe(PeFile(bytes));
  if (pe_machine(bytes) != 0)
    throw Unsupported("it is a Windows file, but not for " + architecture_titles("or"));
  if (is_macho(bytes)) return read_macho(bytes);
  if (const ForeignFormat* format = foreign_format(bytes)) {
    throw Unsupported("it is " + std::string(format->description));
  }
  if (starts_with(bytes, "#!"))
    throw Unsupported("it is a script. Check the programs that it runs");
  if (bytes.empty()) throw Unsupported("it is empty");
  throw Unsupported("it is not an ELF, PE or Mach-O file, a static library or an archive");
}

}  // namespace

bool is_binary(std::string_view head) {
  return is_elf(head) || is_static_archive(head) || pe_machine(head) != 0 || is_macho(head) ||
         is_universal(head) || foreign_format(head) != nullptr;
}

std::optional<System> system_of(std::string_view bytes) {
  constexpr std::size_t abi_field = 7;
  constexpr char any_unix = 0, gnu = 3;
  if (pe_machine(bytes) != 0) return System::windows;
  if (is_macho(bytes) || is_universal(bytes)) return System::macos;
  if (!is_elf(bytes) || bytes.size() <= abi_field) return std::nullopt;
  // The notes by which systems mark their files come right after the headers.
  const std::string_view head = bytes.substr(0, head_size);
  const bool has_others_note =
      contains(head, "\1\0\0\0Android\0"sv) || contains(head, "\1\0\0\0OpenBSD\0"sv) ||
      contains(head, "\1\0\0\0NetBSD\0"sv) || contains(head, "\1\0\0\0FreeBSD\0"sv);
  return (bytes[abi_field] == any_unix || bytes[abi_field] == gnu) && !has_others_note
             ? System::linux_kernel
             : System::other;
}

std::string_view title_of(System system) {
  constexpr std::string_view titles[] = {"Linux", "Windows", "macOS", "another system"};
  return titles[static_cast<std::size_t>(system)];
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
