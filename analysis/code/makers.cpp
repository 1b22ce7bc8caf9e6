#include "analysis/code/makers.hpp"

#include <algorithm>
#include <cstring>

#include "support/text.hpp"

namespace isakit {

bool mentions_any(const Image& image, const std::vector<std::string_view>& words) {
  // Constants beyond this are models, tables and code for other processors.
  constexpr std::size_t most_bytes = 32 << 20;
  return std::any_of(image.regions.begin(), image.regions.end(), [&](const Region& region) {
    const std::string_view bytes = region.bytes.substr(0, most_bytes);
    return !region.code && !region.writable && !bytes.empty() &&
           std::any_of(words.begin(), words.end(), [&](std::string_view word) {
             return memmem(bytes.data(), bytes.size(), word.data(), word.size()) != nullptr;
           });
  });
}

Makers find_makers(const Image& image) {
  Makers makers = image.makers;
  makers.has_mimalloc = mentions_any(image, {"mimalloc: "});
  if (makers.toolchain != Makers::other) return makers;
  if (contains(image.signature, "zig") ||
      mentions_any(image, {"zig-cache", "reached unreachable code"})) {
    makers.toolchain = Makers::zig;
  }
  // cargo-zigbuild only links with Zig.
  if (contains(image.signature, "rustc") || mentions_any(image, {"/rustc/", "RUST_BACKTRACE"})) {
    makers.toolchain = Makers::rust;
  }
  const bool has_rich_header =
      image.container == Container::coff && contains(image.signature, "Rich");
  if (makers.toolchain == Makers::other && has_rich_header) makers.toolchain = Makers::msvc;
  return makers;
}

}  // namespace isakit
