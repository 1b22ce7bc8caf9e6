// The records and constants of 64-bit ELF. <elf.h> is not used, since Windows hosts lack it.
#pragma once

#include <array>
#include <cstdint>

namespace isakit::elf {

struct Header {
  std::array<unsigned char, 16> ident;
  std::uint16_t type, machine;
  std::uint32_t version;
  std::uint64_t entry, phoff, shoff;
  std::uint32_t flags;
  std::uint16_t ehsize, phentsize, phnum, shentsize, shnum, shstrndx;
};

struct SectionHeader {
  std::uint32_t name, type;
  std::uint64_t flags, address, offset, size;
  std::uint32_t link, info;
  std::uint64_t alignment, entry_size;
};

struct ProgramHeader {
  std::uint32_t type, flags;
  std::uint64_t offset, address, physical_address, file_size, memory_size, alignment;
};

struct SymbolRecord {
  std::uint32_t name;
  std::uint8_t info, other;
  std::uint16_t section;
  std::uint64_t value, size;
};

struct Rela {
  std::uint64_t offset;
  std::uint32_t type, symbol;
  std::int64_t addend;
};

constexpr std::uint16_t et_rel = 1, et_exec = 2, et_dyn = 3;

constexpr std::uint32_t pt_load = 1, pt_dynamic = 2, pt_interp = 3, pt_note = 4,
                        pt_gnu_eh_frame = 0x6474e550, pt_gnu_stack = 0x6474e551;
constexpr std::uint32_t pf_x = 1, pf_w = 2, pf_r = 4;

constexpr std::uint32_t sht_null = 0, sht_progbits = 1, sht_symtab = 2, sht_strtab = 3,
                        sht_rela = 4, sht_note = 7, sht_nobits = 8, sht_rel = 9, sht_dynsym = 11,
                        sht_init_array = 14, sht_fini_array = 15, sht_preinit_array = 16,
                        sht_group = 17, sht_symtab_shndx = 18;

constexpr std::uint32_t sht_hash = 5, sht_dynamic = 6, sht_gnu_verdef = 0x6ffffffd,
                        sht_gnu_versym = 0x6fffffff;

constexpr std::uint64_t dt_needed = 1, dt_pltrelsz = 2, dt_hash = 4, dt_strtab = 5, dt_symtab = 6,
                        dt_rela = 7, dt_relasz = 8, dt_relaent = 9, dt_strsz = 10, dt_syment = 11,
                        dt_init = 12, dt_fini = 13, dt_soname = 14, dt_rpath = 15, dt_jmprel = 23,
                        dt_init_array = 25, dt_fini_array = 26, dt_init_arraysz = 27,
                        dt_fini_arraysz = 28, dt_runpath = 29, dt_preinit_array = 32,
                        dt_preinit_arraysz = 33, dt_relrsz = 35, dt_relr = 36,
                        dt_gnu_hash = 0x6ffffef5, dt_versym = 0x6ffffff0, dt_flags_1 = 0x6ffffffb,
                        dt_verdef = 0x6ffffffc, dt_verdefnum = 0x6ffffffd;
constexpr std::uint64_t df_1_pie = 0x08000000;
constexpr std::uint16_t versym_hidden = 0x8000;

constexpr std::uint64_t shf_write = 0x1, shf_alloc = 0x2, shf_execinstr = 0x4, shf_merge = 0x10,
                        shf_strings = 0x20, shf_info_link = 0x40, shf_link_order = 0x80,
                        shf_group = 0x200, shf_tls = 0x400, shf_compressed = 0x800,
                        shf_gnu_retain = 0x200000;

constexpr std::uint16_t shn_undef = 0, shn_loreserve = 0xff00, shn_abs = 0xfff1,
                        shn_common = 0xfff2, shn_xindex = 0xffff;

constexpr std::uint8_t stb_local = 0, stb_global = 1, stb_weak = 2, stb_gnu_unique = 10;
constexpr std::uint8_t stt_notype = 0, stt_object = 1, stt_func = 2, stt_section = 3, stt_file = 4,
                       stt_tls = 6, stt_gnu_ifunc = 10;
constexpr std::uint8_t stv_default = 0, stv_hidden = 2, stv_protected = 3, stv_mask = 3;

}  // namespace isakit::elf
