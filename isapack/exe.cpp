#include "isapack/exe.hpp"

#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <future>

#include "analysis/decoding.hpp"
#include "formats/bytes.hpp"
#include "formats/isakit/packed_exe.hpp"
#include "formats/isakit/packed_layout.hpp"
#include "isapack/embedded.hpp"
#include "isapack/inputs.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// The launcher trusts the segments when it loads a build in place.
void check_segments(const ElfFile& file) {
  constexpr std::uint64_t address_space = std::uint64_t{1} << 47;
  bool has_entry = false;
  for (const elf::ProgramHeader& segment : file.segments()) {
    if (segment.type == elf::pt_interp) {
      load_text(slice(file.bytes(), segment.offset, segment.file_size), 0);
    }
    if (segment.type != elf::pt_load) continue;
    if (segment.file_size != 0) slice(file.bytes(), segment.offset, segment.file_size);
    if (segment.file_size > segment.memory_size || segment.memory_size > address_space ||
        segment.address > address_space || (segment.alignment & (segment.alignment - 1)) != 0) {
      throw FormatError("it is damaged: a segment cannot be loaded");
    }
    has_entry = has_entry || file.header().entry - segment.address < segment.file_size;
  }
  if (!has_entry) throw FormatError("it is damaged: it has no entry point");
}

void check_contents(const ProgramBuild& build) {
  if (!is_elf(build.bytes)) {
    throw FormatError(starts_with(build.bytes, "#!")
                          ? "it is a script. Give the program that it runs"
                          : "it is not an ELF executable");
  }
  if (build.bytes.size() > packed::largest_build) {
    throw FormatError("it is larger than 1 GiB. Strip it first");
  }
  const ElfFile file(build.bytes);
  if (file.arch() != build.isa.arch) {
    throw FormatError("it is for another architecture than " + build.isa.name);
  }
  if (read_packed_exe(file)) throw FormatError("it is packed already. Give the builds themselves");
  if (file.header().type == elf::et_rel) throw FormatError("it is an object file. Link it first");
  if (load_elf(file).kind != Identity::program) {
    throw FormatError("it is a shared library, not an executable");
  }
  check_segments(file);
}

bool uses_origin(const ElfFile& file) {
  const Image image = load_elf(file);
  const std::string paths = join(image.search_path, ":") + ":" + join(image.needed, ":");
  return contains(paths, "$ORIGIN") || contains(paths, "${ORIGIN}");
}

// As self-extracting programs have, which open their own file to read it.
bool has_appended_data(const ElfFile& file) {
  const elf::Header& header = file.header();
  std::uint64_t end = header.shoff + file.sections().size() * sizeof(elf::SectionHeader);
  for (const elf::ProgramHeader& each : file.segments()) {
    end = std::max(end, each.offset + each.file_size);
  }
  for (const ElfSection& each : file.sections()) {
    end = std::max(end, each.offset + file.contents(each).size());
  }
  return file.bytes().find_first_not_of('\0', end) != std::string_view::npos ||
         file.find_section("pydata") != nullptr;  // PyInstaller's archive
}

bool wants_in_place(const ProgramBuild& build, ExeMode mode) {
  const ElfFile file(build.bytes);
  if (uses_origin(file) && mode == ExeMode::exec) {
    throw Refusal(build.name +
                  " finds its libraries through $ORIGIN, which --mode exec would "
                  "lose. Leave that option out.");
  }
  if (mode != ExeMode::automatic) return mode == ExeMode::in_place;
  return uses_origin(file) || (contains(build.bytes, "/proc/self/exe") && !has_appended_data(file));
}

}  // namespace

void check_program(const ProgramBuild& build) {
  try {
    check_contents(build);
  } catch (const FormatError& error) {
    throw Refusal("cannot pack " + build.name + ": " + error.what() + ".");
  }
}

std::string pack_exe(const std::vector<ProgramBuild>& builds, const ExeOptions& options) {
  PackedExe exe;
  for (const ProgramBuild& build : builds) {
    check_program(build);
    exe.isas.push_back(build.isa);
    exe.in_place = wants_in_place(build, options.mode) || exe.in_place;
  }
  std::vector<std::shared_future<std::string>> stored;
  for (const ProgramBuild& build : builds) {
    const std::string_view baseline = stored.empty() ? "" : builds.front().bytes;
    stored.push_back(std::async(compress_build, build.bytes, baseline, options.level));
  }
  for (std::size_t at = 0; at < builds.size(); ++at) {
    exe.frames.push_back({stored[at].get(), builds[at].bytes.size()});
  }
  return write_packed_exe(launcher_image(), exe);
}

void check_unprivileged(const std::string& path) {
  struct stat status{};
  const bool set_id =
      stat(path.c_str(), &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)) != 0;
  if (!set_id && getxattr(path.c_str(), "security.capability", nullptr, 0) < 0) return;
  throw Refusal("cannot pack " + quoted(path) + ": it " +
                (set_id ? "is set-uid or set-gid" : "has file capabilities") +
                ", and a packed program cannot keep privileges. Build it with isacc instead.");
}

}  // namespace isakit
