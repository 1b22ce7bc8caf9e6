// The records of a packed executable, shared by its launcher and the tools. docs/isapack.md gives
// the layout. Offsets count from the start of the file.
#pragma once

#include <cstdint>
#include <string_view>

#define XXH_INLINE_ALL  // the launcher links no library but zstd
#include <xxhash.h>

namespace isakit::packed {

constexpr char note_owner[] = "isapack";
constexpr std::uint32_t version = 1;  // the note's type

constexpr std::uint64_t largest_build = std::uint64_t{1} << 30;  // two must fit zstd's window

/// In Header::flags: load the build into the launcher's process, so that /proc/self/exe stays.
constexpr std::uint32_t in_place = 1;

/// The note's contents.
struct [[gnu::packed]] Header {
  std::uint64_t end;    ///< the offset of the checksum, which covers every byte before it
  std::uint64_t index;  ///< the offset of `count` Builds, then their ISAs' names as lines
  std::uint32_t count;
  std::uint32_t flags;
};

/// One zstd frame. Every build after the baseline has the baseline as its dictionary.
struct Build {
  std::uint64_t offset, stored_size, size;
};

[[gnu::always_inline]] inline std::uint64_t checksum(std::string_view bytes) {
  if (bytes.data() == nullptr) __builtin_unreachable();
  return XXH64(bytes.data(), bytes.size(), 0);
}

}  // namespace isakit::packed
