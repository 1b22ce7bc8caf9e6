// From Intel's APX and AVX10.2 specifications and its reference of instruction set extensions.
#include "analysis/code/arch/x86_64/later_encodings.hpp"

#include <algorithm>

namespace isakit {
namespace {

constexpr unsigned vex = 0xC4, evex = 0x62, rex2 = 0xD5;
constexpr unsigned legacy_map = 4;  // EVEX's forms of the integer instructions

// The prefix that VEX and EVEX stand for, a bit each.
constexpr unsigned plain = 1, p66 = 2, pf3 = 4, pf2 = 8, any = 15;

struct Row {
  unsigned escape, map, prefixes, first, last;
  std::string_view features, name;
  bool writes_only_vector = true;
};

// The first row that matches counts.
constexpr Row rows[] = {
    {vex, 2, plain | pf3 | pf2, 0x50, 0x51, "avxvnniint8", "dot product of bytes"},
    {vex, 2, plain | p66 | pf3, 0xD2, 0xD3, "avxvnniint16", "dot product of words"},
    {vex, 2, p66, 0xB4, 0xB5, "avxifma", "vpmadd52luq or vpmadd52huq"},
    {vex, 2, any, 0xB0, 0xB0, "avxneconvert", "conversion of even or odd elements"},
    {vex, 2, p66 | pf3, 0xB1, 0xB1, "avxneconvert", "vbcstnesh2ps or vbcstnebf162ps"},
    {vex, 2, pf3, 0x72, 0x72, "avxneconvert", "vcvtneps2bf16"},
    {vex, 2, pf2, 0xCB, 0xCD, "sha512", "SHA-512 round or schedule"},
    {vex, 2, plain | p66, 0xDA, 0xDA, "sm3", "SM3 schedule"},
    {vex, 3, p66, 0xDE, 0xDE, "sm3", "vsm3rnds2"},
    {vex, 2, pf3 | pf2, 0xDA, 0xDA, "sm4", "SM4 round or key"},
    {vex, 2, pf2, 0x5C, 0x5C, "amx-fp16", "tdpfp16ps"},
    {vex, 2, plain | p66, 0x6C, 0x6C, "amx-tile ?", "product of complex tiles"},
    {vex, 2, p66, 0x48, 0x48, "amx-tile ?", "tmmultf32ps"},
    {vex, 2, p66 | pf2, 0x4A, 0x4A, "amx-tile ?", "tileloaddrs"},
    {vex, 5, any, 0xFD, 0xFD, "amx-tile ?", "product of 8-bit floating-point tiles"},
    {vex, 2, p66, 0xE0, 0xEF, "?", "cmpccxadd", false},

    {evex, 1, pf3 | pf2, 0x2E, 0x2F, "avx10.2", "vcomx or vucomx", false},
    {evex, 1, pf3, 0x7E, 0x7E, "avx10.2", "vmovd"},
    {evex, 1, p66, 0xD6, 0xD6, "avx10.2", "vmovd", false},
    {evex, 2, plain | pf3 | pf2, 0x50, 0x51, "avx10.2", "dot product of bytes"},
    {evex, 2, plain | p66 | pf3, 0xD2, 0xD3, "avx10.2", "dot product of words"},
    {evex, 2, plain, 0x52, 0x52, "avx10.2", "vdpphps"},
    {evex, 2, p66, 0x67, 0x67, "avx10.2", "vcvt2ps2phx"},
    {evex, 2, plain | pf3 | pf2, 0x74, 0x74, "avx10.2", "conversion to 8-bit floating point"},
    {evex, 2, pf3 | pf2, 0xDA, 0xDA, "avx10.2 sm4", "SM4 round or key"},
    {evex, 3, plain | p66 | pf2, 0x52, 0x52, "avx10.2", "vminmax"},
    {evex, 3, plain | p66, 0x53, 0x53, "avx10.2", "vminmax"},
    {evex, 3, pf3, 0x42, 0x42, "avx10.2", "vmpsadbw"},
    {evex, 3, pf2, 0x08, 0x08, "avx10.2", "vrndscalebf16"},
    {evex, 3, pf2, 0x26, 0x26, "avx10.2", "vgetmantbf16"},
    {evex, 3, pf2, 0x56, 0x56, "avx10.2", "vreducebf16"},
    {evex, 3, pf2, 0x66, 0x66, "avx10.2", "vfpclassbf16"},
    {evex, 3, pf2, 0xC2, 0xC2, "avx10.2", "vcmpbf16"},
    {evex, 5, pf3 | pf2, 0x6F, 0x6F, "avx10.2 ?", "vmovrs"},
    {evex, 5, pf3 | pf2, 0x6C, 0x6D, "avx10.2", "saturating conversion", false},
    {evex, 5, plain | p66 | pf2, 0x68, 0x6D, "avx10.2", "saturating conversion"},
    {evex, 5, pf3, 0x6E, 0x6E, "avx10.2", "vmovw"},
    {evex, 5, pf3, 0x7E, 0x7E, "avx10.2", "vmovw", false},
    {evex, 5, plain | pf3 | pf2, 0x74, 0x74, "avx10.2", "conversion to 8-bit floating point"},
    {evex, 5, plain | pf3 | pf2, 0x18, 0x18, "avx10.2", "conversion to 8-bit floating point"},
    {evex, 5, plain | pf3 | pf2, 0x1B, 0x1B, "avx10.2", "conversion to 8-bit floating point"},
    {evex, 5, pf2, 0x1E, 0x1E, "avx10.2", "vcvthf82ph"},
    {evex, 5, pf3, 0x2E, 0x2F, "avx10.2", "vcomxsh or vucomxsh", false},
    {evex, 5, p66, 0x2F, 0x2F, "avx10.2", "vcomisbf16", false},
    {evex, 5, p66, 0x51, 0x51, "avx10.2", "vsqrtbf16"},
    {evex, 5, p66, 0x58, 0x59, "avx10.2", "bfloat16 arithmetic"},
    {evex, 5, p66, 0x5C, 0x5F, "avx10.2", "bfloat16 arithmetic"},
    {evex, 6, plain, 0x2C, 0x2C, "avx10.2", "vscalefbf16"},
    {evex, 6, plain, 0x42, 0x42, "avx10.2", "vgetexpbf16"},
    {evex, 6, plain, 0x4C, 0x4E, "avx10.2", "vrcpbf16 or vrsqrtbf16"},
    {evex, 6, plain, 0x98, 0xBE, "avx10.2", "bfloat16 multiply-add"},

    {evex, 1, any, 0x90, 0x93, "apx avx512bw", "kmov", false},
    {evex, 2, any, 0xF2, 0xF7, "apx", "APX form of BMI", false},
    {evex, 3, pf2, 0xF0, 0xF0, "apx", "rorx", false},
    {evex, 2, plain | p66, 0x49, 0x49, "apx amx-tile", "ldtilecfg or sttilecfg", false},
    {evex, 2, p66 | pf3 | pf2, 0x4B, 0x4B, "apx amx-tile", "tileloadd or tilestored", false},
    {evex, 2, p66, 0xE0, 0xEF, "apx ?", "cmpccxadd", false},
    {evex, legacy_map, any, 0x65, 0x65, "apx ?", "APX instruction", false},
    {evex, legacy_map, any, 0x8A, 0x8B, "apx ?", "movrs", false},
    {evex, legacy_map, any, 0xF8, 0xFC, "apx ?", "APX instruction", false},
    {evex, legacy_map, any, 0x00, 0xFF, "apx", "APX instruction", false},
};

unsigned byte_at(std::string_view bytes, std::size_t at) {
  return at < bytes.size() ? static_cast<unsigned char>(bytes[at]) : 0;
}

/// Where the bytes after the legacy prefixes start.
std::size_t past_prefixes(std::string_view bytes) {
  return std::min(bytes.find_first_not_of("\x26\x2E\x36\x3E\x64\x65\x66\x67\xF0\xF2\xF3"),
                  bytes.size());
}

struct Fields {
  unsigned escape, map, prefix, opcode, extension;
  bool is_wide;
  std::size_t opcode_at;
};

Fields fields_of(std::string_view bytes, std::size_t start) {
  const unsigned escape = byte_at(bytes, start), third = byte_at(bytes, start + 2);
  const std::size_t opcode_at = start + (escape == evex ? 4 : 3);
  return {escape,
          byte_at(bytes, start + 1) & (escape == evex ? 7 : 31),
          1U << (third & 3),
          byte_at(bytes, opcode_at),
          byte_at(bytes, opcode_at + 1) >> 3 & 7,
          (third & 0x80) != 0,
          opcode_at};
}

/// An opcode with a ModRM byte and the same immediate: mov, or imul with a byte or a full one.
char stand_in_opcode(const Fields& fields) {
  constexpr std::string_view with_byte = "\x24\x2C\x6B\x80\x83\xC0\xC1", with_full = "\x69\x81";
  if (fields.map != legacy_map) return fields.map == 3 ? '\x6B' : '\x8B';
  const auto opcode = static_cast<char>(fields.opcode);
  const bool is_test = fields.extension < 2;
  if (with_byte.find(opcode) != with_byte.npos || (opcode == '\xF6' && is_test)) return '\x6B';
  return with_full.find(opcode) != with_full.npos || (opcode == '\xF7' && is_test) ? '\x69'
                                                                                   : '\x8B';
}

std::optional<LaterEncoding> with_rex(std::string_view bytes, std::size_t start) {
  constexpr unsigned rex = 0x40, second_map = 0x80, jump_absolute = 0xA1;
  const unsigned payload = byte_at(bytes, start + 1);
  const bool is_second_map = (payload & second_map) != 0;
  const unsigned opcode = byte_at(bytes, start + 2), row = opcode >> 4;
  const bool is_jump = !is_second_map && opcode == jump_absolute && (payload & 8) == 0;
  // Branches, string instructions and further prefixes cannot take it.
  const bool is_reserved =
      is_second_map ? row == 3 || row == 8
                    : row == 4 || row == 7 || row == 0xA || row == 0xE || opcode == 0x0F ||
                          past_prefixes(bytes.substr(std::min(start + 2, bytes.size()))) != 0;
  if (start + 2 >= bytes.size() || (is_reserved && !is_jump)) return std::nullopt;
  LaterEncoding found{
      std::string(bytes), features_named(Arch::x86_64, "apx"), "APX instruction", {}};
  // Of two REX prefixes only the second counts.
  found.stand_in[start] = static_cast<char>(rex | (payload & 15));
  found.stand_in[start + 1] = is_second_map ? '\x0F' : found.stand_in[start];
  if (is_jump) found.stand_in.replace(start, 11, "\x2E\x2E\x2E\x2E\x2E\x2E\x2E\x2E\x2E\xFF\xE0");
  found.stand_in.resize(bytes.size());
  return found;
}

}  // namespace

std::optional<LaterEncoding> read_apx(std::string_view bytes) {
  bytes = bytes.substr(0, longest_instruction);
  const std::size_t start = past_prefixes(bytes);
  if (byte_at(bytes, start) == rex2) return with_rex(bytes, start);
  if (byte_at(bytes, start) != evex || start + 5 >= bytes.size()) return std::nullopt;
  // The fifth bits of the base and the index; the latter is inverted.
  const bool has_high_base = (byte_at(bytes, start + 1) & 8) != 0;
  const bool has_high_index = (byte_at(bytes, start + 2) & 4) == 0;
  if (!has_high_base && !has_high_index && fields_of(bytes, start).map != legacy_map)
    return std::nullopt;
  std::string lower(bytes);
  lower[start + 1] = static_cast<char>(lower[start + 1] & ~8);
  lower[start + 2] = static_cast<char>(lower[start + 2] | 4);
  return LaterEncoding{lower, features_named(Arch::x86_64, "apx"), "APX instruction", {}};
}

std::optional<LaterEncoding> read_later_vector(std::string_view bytes) {
  bytes = bytes.substr(0, longest_instruction);
  const Fields fields = fields_of(bytes, past_prefixes(bytes));
  const Row* const row = std::find_if(std::begin(rows), std::end(rows), [&](const Row& each) {
    return each.escape == fields.escape && each.map == fields.map &&
           (each.prefixes & fields.prefix) != 0 && each.first <= fields.opcode &&
           fields.opcode <= each.last;
  });
  if (row == std::end(rows) || fields.opcode_at >= bytes.size()) return std::nullopt;
  LaterEncoding found{
      std::string(bytes), features_named(Arch::x86_64, row->features), row->name, {}};
  const bool is_of_words = fields.prefix == p66 && !fields.is_wide;
  const std::size_t start = past_prefixes(bytes), count = fields.opcode_at - start;
  found.stand_in.replace(start, count, count, is_of_words ? '\x66' : '\x2E');
  found.stand_in[fields.opcode_at] = stand_in_opcode(fields);
  if (row->writes_only_vector) found.vector = fields.extension;
  return found;
}

void add_later_operations(const LaterEncoding& encoding, std::vector<Operation>& operations) {
  constexpr int general_registers = 16, vector_registers = 32, t0 = OperationWriter::t0;
  OperationWriter writer(operations);
  for (unsigned vector = encoding.vector.value_or(0); vector < vector_registers;
       vector += encoding.vector ? 8 : 1) {
    for (const unsigned half : {0U, 1U}) writer.unknown(OperationWriter::lane(vector, half));
  }
  if (encoding.vector) return;
  writer.emit(Operation::mix, t0, flags_register);
  for (int each = 0; each < general_registers; ++each) writer.emit(Operation::mix, t0, t0, each);
  writer.emit(Operation::lose, t0, t0);
  for (int each = 0; each < general_registers; ++each) writer.emit(Operation::mix, each, t0);
  for (const int each : {flags_register, transfer_register}) writer.emit(Operation::mix, each, t0);
}

}  // namespace isakit
