// Reads zip, tar, ar and cpio archives, their compressed forms and RPM packages as a stream.
// Nothing is written to disk, so a member's name is only ever text.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace isakit {

constexpr std::uint64_t largest_member = std::uint64_t{4} << 30;
constexpr int deepest_nesting = 4;
constexpr std::uint64_t most_members = 2'000'000;
/// An archive may expand to this much, plus `highest_ratio` times its own size.
constexpr std::uint64_t free_expansion = std::uint64_t{256} << 20;
constexpr std::uint64_t highest_ratio = 100;

/// How many leading bytes tell a file's format.
constexpr std::size_t head_size = 4096;

bool is_archive(std::string_view head);

/// Whether a zip follows something else, as in an executable jar, a Python zipapp, a Java module or
/// a program that unpacks itself.
bool ends_in_zip(std::string_view bytes);

struct ArchiveMember {
  enum Kind : std::uint8_t { file, folder, symbolic_link, hard_link, special };

  std::string name;  ///< as stored: it may be absolute, or hold ".."
  Kind kind = file;
  std::string link_target;  ///< for a file too, where an earlier name of it came with no contents
  unsigned mode = 0;
  std::optional<std::uint64_t> size;  ///< as declared
};

/// Damage, and going beyond a limit, throw FormatError.
class ArchiveReader {
 public:
  /// `bytes` must outlive this. A compressed file that is no archive has one member, "data".
  explicit ArchiveReader(std::string_view bytes);
  /// The archive that is `outer`'s current member. The two share their limits.
  /// `contents` are that member's, if they have been read.
  explicit ArchiveReader(ArchiveReader* outer, std::optional<std::string_view> contents = {});
  ~ArchiveReader();
  ArchiveReader(const ArchiveReader&) = delete;
  ArchiveReader& operator=(const ArchiveReader&) = delete;

  std::optional<ArchiveMember> next();

  /// The current member's first head_size bytes, or all of a shorter one.
  std::string_view head();

  /// The whole of the current member; once for each.
  std::string contents();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace isakit
