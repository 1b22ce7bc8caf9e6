#include "formats/bytes.hpp"
#include "formats/isakit/proxy_code.hpp"

namespace isakit {
namespace {

std::string word(std::uint64_t bits) { return bytes_of(static_cast<std::uint32_t>(bits)); }

std::string adrp(std::uint32_t target, std::uint64_t at, std::uint64_t address) {
  const std::uint64_t pages = (address >> 12) - (at >> 12);
  return word(0x90000000 | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5 | target);
}

std::string jump(std::uint64_t at, std::uint64_t slot) {
  return adrp(16, at, slot) +                           // adrp x16, slot
         word(0xf9400211 | (slot & 0xfff) / 8 << 10) +  // ldr x17, [x16, :lo12:slot]
         word(0xd61f0220);                              // br x17
}

std::string arguments(std::uint64_t at, std::uint64_t address, std::uint32_t number) {
  return adrp(0, at, address) +                        // adrp x0, address
         word(0x91000000 | (address & 0xfff) << 10) +  // add x0, x0, :lo12:address
         word(0x52800001 | number << 5);               // mov w1, number
}

}  // namespace

const ProxyCode& aarch64_proxy_code() {
  static constexpr ProxyCode code{jump, arguments, '\0'};
  return code;
}

}  // namespace isakit
