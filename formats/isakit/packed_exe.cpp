#include "formats/isakit/packed_exe.hpp"

#include <zstd.h>

#include <algorithm>
#include <memory>

#include "formats/bytes.hpp"
#include "formats/isakit/packed_layout.hpp"
#include "formats/isakit/zstd_decoder.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

[[noreturn]] void damaged() {
  throw FormatError("it is a packed executable that is truncated or damaged. Fetch it again");
}

std::optional<ElfNote> find_note(const ElfFile& file) {
  for (const ElfNote& note : file.notes()) {
    if (note.owner == packed::note_owner) return note;
  }
  return std::nullopt;
}

std::string decompress(const PackedExe::Frame& frame, std::string_view baseline) {
  isakit_cpu host{};
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(packed::create_decoder(host),
                                                                     ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  if (ZSTD_getFrameContentSize(frame.stored.data(), frame.stored.size()) != frame.size) damaged();
  std::string build(frame.size, '\0');
  const std::size_t size =
      ZSTD_decompress_usingDict(context.get(), build.data(), build.size(), frame.stored.data(),
                                frame.stored.size(), baseline.data(), baseline.size());
  if (size != build.size()) damaged();
  return build;
}

PackedExe read_index(std::string_view file, const packed::Header& header) {
  constexpr std::uint32_t most_builds = 255;
  if (header.end > file.size() || file.size() - header.end < sizeof(std::uint64_t) ||
      load<std::uint64_t>(file, header.end) != packed::checksum(file.substr(0, header.end)) ||
      header.count == 0 || header.count > most_builds) {
    damaged();
  }
  file = file.substr(0, header.end);
  PackedExe exe;
  exe.in_place = (header.flags & packed::in_place) != 0;
  std::uint64_t line = header.index + header.count * sizeof(packed::Build);
  for (std::size_t position = 0; position < header.count; ++position) {
    const auto build = load<packed::Build>(file, header.index + position * sizeof(packed::Build));
    if (build.size > packed::largest_build) damaged();
    exe.frames.push_back({slice(file, build.offset, build.stored_size), build.size});
    const std::string_view name = load_text(file, line);
    line += name.size() + 1;
    const std::optional<Isa> isa = find_isa(name);
    if (!isa) throw FormatError("it holds a build for " + quoted(name) + ". Use a newer isakit");
    exe.isas.push_back(*isa);
    if (isa->arch != exe.isas.front().arch) damaged();
  }
  return exe;
}

int window_log_for(std::uint64_t size) {
  int bits = ZSTD_cParam_getBounds(ZSTD_c_windowLog).lowerBound;
  while ((std::uint64_t{1} << bits) < size) ++bits;
  return bits;
}

// The launcher without its section table, which would let `strip` cut the builds off.
std::string image_of(const ElfFile& launcher) {
  std::string image(launcher.bytes().substr(0, launcher.segments().front().file_size));
  elf::Header header = launcher.header();
  header.shoff = header.shnum = header.shstrndx = 0;
  store(image, 0, header);
  return image;
}

}  // namespace

std::string PackedExe::build(std::size_t position) const {
  std::string baseline = decompress(frames.front(), {});
  return position == 0 ? baseline : decompress(frames.at(position), baseline);
}

std::optional<PackedExe> read_packed_exe(const ElfFile& file) {
  const std::optional<ElfNote> note = find_note(file);
  if (!note) return std::nullopt;
  if (note->type != packed::version) {
    throw FormatError("it is packed in format " + std::to_string(note->type) +
                      ". Use a newer isakit");
  }
  return read_index(file.bytes(), load<packed::Header>(note->contents, 0));
}

std::string compress_build(std::string_view build, std::string_view baseline, int level) {
  constexpr std::size_t reach_of_match_finder = std::size_t{4} << 20;
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  const auto set = [&](ZSTD_cParameter parameter, int value) {
    ZSTD_CCtx_setParameter(context.get(), parameter, value);
  };
  set(ZSTD_c_compressionLevel, level);
  set(ZSTD_c_checksumFlag, 1);
  set(ZSTD_c_windowLog, window_log_for(build.size() + baseline.size()));
  if (baseline.size() > reach_of_match_finder) set(ZSTD_c_enableLongDistanceMatching, 1);
  ZSTD_CCtx_refPrefix(context.get(), baseline.data(), baseline.size());
  std::string stored(ZSTD_compressBound(build.size()), '\0');
  const std::size_t size =
      ZSTD_compress2(context.get(), stored.data(), stored.size(), build.data(), build.size());
  if (ZSTD_isError(size) != 0) throw Error(std::string("zstd failed: ") + ZSTD_getErrorName(size));
  stored.resize(size);
  return stored;
}

std::string write_packed_exe(std::string_view launcher, const PackedExe& exe) {
  const ElfFile empty(launcher);
  std::string file = image_of(empty);
  std::string index;
  for (const PackedExe::Frame& frame : exe.frames) {
    append(index, packed::Build{file.size(), frame.stored.size(), frame.size});
    file += frame.stored;
  }
  for (const Isa& isa : exe.isas) index += isa.name + '\0';
  index += '\0';

  file.resize(align_up(file.size(), alignof(packed::Build)));
  const packed::Header header{file.size() + index.size(), file.size(),
                              static_cast<std::uint32_t>(exe.isas.size()),
                              exe.in_place ? packed::in_place : 0};
  file += index;
  store(file, find_note(empty)->contents.data() - launcher.data(), header);

  elf::ProgramHeader segment = empty.segments().front();
  segment.file_size = segment.memory_size = header.end + sizeof(std::uint64_t);
  store(file, empty.header().phoff, segment);
  append(file, packed::checksum(file));
  return file;
}

}  // namespace isakit
