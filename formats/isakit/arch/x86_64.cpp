#include "formats/bytes.hpp"
#include "formats/isakit/proxy_code.hpp"

namespace isakit {
namespace {

std::string distance(std::uint64_t from, std::uint64_t to) {
  return bytes_of(static_cast<std::uint32_t>(to - from));
}

std::string jump(std::uint64_t at, std::uint64_t slot) {
  return "\xff\x25" + distance(at + 6, slot);  // jmp *slot(%rip)
}

std::string arguments(std::uint64_t at, std::uint64_t address, std::uint32_t number) {
  return "\x48\x8d\x3d" + distance(at + 7, address) +  // lea address(%rip), %rdi
         "\xbe" + bytes_of(number);                    // mov $number, %esi
}

}  // namespace

const ProxyCode& x86_64_proxy_code() {
  static constexpr ProxyCode code{jump, arguments, '\xcc'};
  return code;
}

}  // namespace isakit
