// What the dynamic linker does to a Mach-O file's data. Up to macOS 11 a small program in the file
// says where its pointers are; since then each pointer holds the distance to the next, as
// <mach-o/fixup-chains.h> describes.
#include <array>

#include "formats/bytes.hpp"
#include "formats/macho/file.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr std::uint32_t dynamic_symbols = 0xB, linker_programs = 0x22, chained_fixups = 0x80000034;
constexpr std::uint32_t required = 0x80000000;
constexpr std::uint64_t pointer_size = 8;

constexpr std::uint64_t field(std::uint64_t word, unsigned low, unsigned count) {
  return word >> low & ((std::uint64_t{1} << count) - 1);
}

}  // namespace

class MachOFile::FixupReader {
 public:
  explicit FixupReader(const MachOFile& file) : file_(file) {}

  std::vector<MachOFixup> read() && {
    if (const std::string_view chains = file_.table(chained_fixups); !chains.empty()) {
      read_chains(chains);
    } else {
      read_symbol_pointers();
      run_rebases(file_.table(linker_programs));
      run_rebases(file_.table(linker_programs | required));
    }
    return std::move(fixups_);
  }

 private:
  void add(MachOFixup fixup) {
    if (fixups_.size() > file_.bytes_.size() / pointer_size)
      throw FormatError("it is damaged: it has more pointers than room for them");
    fixups_.push_back(fixup);
  }

  const Segment& segment(std::uint64_t number) const {
    if (number >= file_.segments_.size()) throw FormatError("it is damaged: a segment is missing");
    return file_.segments_[number];
  }

  void read_symbol_pointers() {
    const std::string_view numbers = file_.table(dynamic_symbols, 56, 4);
    const std::vector<MachOSymbol> symbols = file_.symbols();
    for (const MachOSection& section : file_.sections_) {
      if (section.kind != MachOSection::symbol_pointers) continue;
      for (std::uint64_t row = 0; row < section.bytes.size() / pointer_size; ++row) {
        // A larger number marks a slot for a local symbol, which is rebased.
        const auto number = load<std::uint32_t>(numbers, 4 * (section.first_indirect_symbol + row));
        if (number < symbols.size())
          add({section.address + row * pointer_size, 0, symbols[number].name});
      }
    }
  }

  void run_rebases(std::string_view program) {
    std::uint64_t number = 0, offset = 0;
    const auto rebase = [&](std::uint64_t count, std::uint64_t gap) {
      for (; count != 0; --count, offset += pointer_size + gap)
        add({segment(number).address + offset, load<std::uint64_t>(segment(number).bytes, offset)});
    };
    while (!program.empty() && program.front() != '\0') {
      const auto code = load<std::uint8_t>(program, 0);
      const std::uint64_t small = code & 0xF;
      program.remove_prefix(1);
      switch (code >> 4) {
        case 1:  // the type, which is always a pointer in a 64-bit file
          break;
        case 2:
          number = small;
          offset = take_leb128(program);
          break;
        case 3:
          offset += take_leb128(program);
          break;
        case 4:
          offset += small * pointer_size;
          break;
        case 5:
          rebase(small, 0);
          break;
        case 6:
          rebase(take_leb128(program), 0);
          break;
        case 7:
          rebase(1, take_leb128(program));
          break;
        case 8: {
          const std::uint64_t count = take_leb128(program);
          rebase(count, take_leb128(program));
          break;
        }
        default:
          throw FormatError("it is damaged: its list of pointers has an unknown step");
      }
    }
  }

  void read_imports(std::string_view chains) {
    const auto [version, starts, rows, names, count, format] =
        load<std::array<std::uint32_t, 6>>(chains, 0);
    if (version != 0 || format - 1 > 2)
      throw FormatError("its fixups are of a kind that is not known");
    const std::uint64_t row_size = std::uint64_t{2} << format;
    const std::string_view table = slice(chains, rows, count * row_size);
    for (std::uint64_t at = 0; at < table.size(); at += row_size) {
      const std::uint64_t offset =
          format == 3 ? load<std::uint32_t>(table, at + 4) : load<std::uint32_t>(table, at) >> 9;
      const std::string_view name = load_text(chains, names + offset);
      imports_.push_back(name.substr(starts_with(name, "_") ? 1 : 0));
    }
  }

  void read_chains(std::string_view chains) {
    constexpr std::uint16_t no_chain = 0xFFFF;
    read_imports(chains);
    const std::uint64_t starts = load<std::uint32_t>(chains, 4);
    for (std::uint64_t number = 0; number < load<std::uint32_t>(chains, starts); ++number) {
      const std::uint64_t info = starts + load<std::uint32_t>(chains, starts + 4 + 4 * number);
      const Segment& where = segment(number);
      if (info == starts) continue;
      const auto [page_size, format] = load<std::array<std::uint16_t, 2>>(chains, info + 4);
      for (std::uint64_t page = 0; page < load<std::uint16_t>(chains, info + 20); ++page) {
        const auto first = load<std::uint16_t>(chains, info + 22 + 2 * page);
        for (std::uint64_t offset = page * page_size + first, step = first != no_chain ? 1 : 0;
             step != 0; offset += step)
          step =
              read_link(format, where.address + offset, load<std::uint64_t>(where.bytes, offset));
      }
    }
  }

  // Returns the distance to the next, or 0.
  std::uint64_t read_link(std::uint16_t format, std::uint64_t slot, std::uint64_t word) {
    enum : std::uint8_t {
      signed_absolute = 1,
      absolute = 2,
      relative = 6,
      signed_relative = 9,
      signed_wide = 12
    };
    const auto bind = [&](std::uint64_t number, std::uint64_t addend) {
      if (number >= imports_.size())
        throw FormatError("it is damaged: it binds a symbol that it lacks");
      add({slot, addend, imports_[number]});
    };
    if (format == absolute || format == relative) {
      if (field(word, 63, 1) != 0) {
        bind(field(word, 0, 24), field(word, 24, 8));
      } else {
        add({slot, field(word, 0, 36) + (format == relative ? file_.base_ : 0)});
      }
      return 4 * field(word, 51, 12);
    }
    if (format != signed_absolute && format != signed_relative && format != signed_wide)
      throw FormatError("its fixups are of a kind that is not known");
    const bool is_signed = field(word, 63, 1) != 0;
    if (field(word, 62, 1) != 0) {
      bind(field(word, 0, format == signed_wide ? 24 : 16), is_signed ? 0 : field(word, 32, 19));
    } else {
      add({slot, field(word, 0, is_signed ? 32 : 43) +
                     (is_signed || format != signed_absolute ? file_.base_ : 0)});
    }
    return pointer_size * field(word, 51, 11);
  }

  const MachOFile& file_;
  std::vector<std::string_view> imports_;
  std::vector<MachOFixup> fixups_;
};

std::vector<MachOFixup> MachOFile::fixups() const { return FixupReader(*this).read(); }

}  // namespace isakit
