#include "formats/archive/reader.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <clocale>
#include <utility>

#include "formats/bytes.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t block_size = 1 << 16;

/// libarchive drops names that the locale cannot spell, and the "C" locale spells only ASCII.
class Utf8Locale {
 public:
  Utf8Locale() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    previous_ = uselocale(utf8);
  }
  ~Utf8Locale() { uselocale(previous_); }
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;

 private:
  locale_t previous_;
};

struct Allowance {
  std::uint64_t bytes = 0;
  std::uint64_t members = most_members;

  void spend(std::uint64_t size) {
    if (size > bytes) {
      throw FormatError("it expands to over " + std::to_string(highest_ratio) +
                        " times its size, as an archive bomb does. If it is sound, unpack it and "
                        "check the folder");
    }
    bytes -= size;
  }
};

ArchiveMember member_of(archive_entry* entry) {
  const auto text = [](const char* value) { return value != nullptr ? value : ""; };
  ArchiveMember member;
  member.name = text(archive_entry_pathname(entry));
  member.mode = archive_entry_perm(entry);
  if (archive_entry_size_is_set(entry) != 0) member.size = archive_entry_size(entry);
  if (archive_entry_hardlink(entry) != nullptr) {
    // cpio stores the contents with the last of a file's names.
    member.kind = member.size.value_or(0) == 0 ? ArchiveMember::hard_link : ArchiveMember::file;
    member.link_target = archive_entry_hardlink(entry);
  } else if (archive_entry_filetype(entry) == AE_IFLNK) {
    member.kind = ArchiveMember::symbolic_link;
    member.link_target = text(archive_entry_symlink(entry));
  } else if (archive_entry_filetype(entry) == AE_IFDIR) {
    member.kind = ArchiveMember::folder;
  } else if (archive_entry_filetype(entry) != AE_IFREG && archive_entry_filetype(entry) != 0) {
    member.kind = ArchiveMember::special;
  }
  return member;
}

}  // namespace

bool is_archive(std::string_view head) {
  constexpr std::string_view marks[] = {"PK\3\4",
                                        "PK\5\6",
                                        "!<arch>\n",
                                        "\x1F\x8B",
                                        "BZh",
                                        "\xFD\x37zXZ\0"sv,
                                        "\x28\xB5\x2F\xFD",
                                        "\x04\x22\x4D\x18",
                                        "\xED\xAB\xEE\xDB",
                                        "070701",
                                        "070702",
                                        "070707"};
  constexpr std::size_t tar_mark_offset = 257;
  return std::any_of(std::begin(marks), std::end(marks),
                     [&](std::string_view mark) { return starts_with(head, mark); }) ||
         (head.size() > tar_mark_offset && starts_with(head.substr(tar_mark_offset), "ustar"));
}

bool ends_in_zip(std::string_view bytes) {
  constexpr std::size_t end_record_size = 22;
  return bytes.size() > end_record_size &&
         starts_with(bytes.substr(bytes.size() - end_record_size), "PK\5\6");
}

struct ArchiveReader::State {
  std::unique_ptr<archive, int (*)(archive*)> handle{archive_read_new(), archive_read_free};
  std::shared_ptr<Allowance> allowance;
  State* outer = nullptr;
  int depth = 1;
  std::optional<std::uint64_t> size;  ///< of the current member
  std::uint64_t consumed = 0;
  std::string head;
  bool has_head = false;
  bool in_member = false;
  std::string block;    ///< lent to libarchive, when this is read from `outer`
  std::string failure;  ///< of `outer`, kept while libarchive's C code unwinds

  State() {
    // Not "all" filters, some of which start other programs.
    for (const auto support : {archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
                               archive_read_support_filter_xz, archive_read_support_filter_zstd,
                               archive_read_support_filter_lz4, archive_read_support_filter_lzma,
                               archive_read_support_filter_rpm, archive_read_support_format_cpio,
                               archive_read_support_format_zip, archive_read_support_format_tar,
                               archive_read_support_format_ar, archive_read_support_format_raw,
                               archive_read_support_format_empty}) {
      support(handle.get());
    }
  }

  [[noreturn]] void fail() const {
    if (!failure.empty()) throw FormatError(failure);
    const char* reason = archive_error_string(handle.get());
    throw FormatError("it is a truncated or damaged archive" +
                      (reason != nullptr ? " (" + printable(trim(reason)) + ")" : ""));
  }

  /// Appends up to `count` bytes of the current member. Returns whether there were that many.
  bool read(std::string& into, std::size_t count) {
    std::size_t filled = into.size();
    into.resize(filled + count);
    while (filled < into.size()) {
      const la_ssize_t got = archive_read_data(handle.get(), &into[filled], into.size() - filled);
      if (got < 0) fail();
      if (got == 0) break;
      allowance->spend(got);
      consumed += got;
      filled += got;
    }
    const bool is_full = filled == into.size();
    into.resize(filled);
    return is_full;
  }

  /// Passing over a member takes as long as reading it, unless the archive is an index into
  /// memory, so it is paid for.
  void pass_member() {
    const bool is_free = outer == nullptr && archive_filter_count(handle.get()) == 1;
    if (!std::exchange(in_member, false) || is_free) return;
    if (size) return allowance->spend(*size - std::min(*size, consumed));
    for (std::string scratch; read(scratch, block_size);) scratch.clear();
  }

  static la_ssize_t read_outer(archive*, void* self, const void** data) {
    State& state = *static_cast<State*>(self);
    try {
      state.block = std::exchange(state.outer->head, {});
      state.outer->read(state.block, block_size);
    } catch (const std::exception& error) {
      state.failure = error.what();
      return ARCHIVE_FATAL;
    }
    *data = state.block.data();
    return static_cast<la_ssize_t>(state.block.size());
  }
};

ArchiveReader::ArchiveReader(std::string_view bytes) : state_(std::make_unique<State>()) {
  state_->allowance = std::make_shared<Allowance>();
  state_->allowance->bytes = free_expansion + highest_ratio * bytes.size();
  if (archive_read_open_memory(state_->handle.get(), bytes.data(), bytes.size()) != ARCHIVE_OK) {
    state_->fail();
  }
}

ArchiveReader::ArchiveReader(ArchiveReader* outer, std::optional<std::string_view> contents)
    : state_(std::make_unique<State>()) {
  state_->outer = outer->state_.get();
  state_->allowance = state_->outer->allowance;
  state_->depth = state_->outer->depth + 1;
  if (state_->depth > deepest_nesting) {
    throw FormatError("it is nested in " + std::to_string(deepest_nesting) +
                      " other archives. If it is sound, unpack the outer ones");
  }
  archive* const handle = state_->handle.get();
  const int status =
      contents ? archive_read_open_memory(handle, contents->data(), contents->size())
               : archive_read_open(handle, state_.get(), nullptr, State::read_outer, nullptr);
  if (status != ARCHIVE_OK) state_->fail();
}

ArchiveReader::~ArchiveReader() = default;

std::optional<ArchiveMember> ArchiveReader::next() {
  const Utf8Locale locale;
  State& state = *state_;
  state.pass_member();
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(state.handle.get(), &entry);
  if (status == ARCHIVE_EOF && archive_format(state.handle.get()) == ARCHIVE_FORMAT_EMPTY &&
      archive_filter_code(state.handle.get(), 0) == ARCHIVE_FILTER_RPM)
    state.fail();
  if (status == ARCHIVE_EOF) return std::nullopt;
  if (status != ARCHIVE_OK && status != ARCHIVE_WARN) state.fail();
  if (state.allowance->members == 0) {
    throw FormatError("it has more than " + std::to_string(most_members) + " members");
  }
  --state.allowance->members;
  ArchiveMember member = member_of(entry);
  state.allowance->spend(member.name.size() + member.link_target.size());
  // A known mark with nothing to decompress behind it is what is left of an archive.
  const bool is_raw = archive_format(state.handle.get()) == ARCHIVE_FORMAT_RAW;
  const int filters = archive_filter_count(state.handle.get());
  if (is_raw && filters == 1) state.fail();
  if (is_raw && archive_filter_code(state.handle.get(), filters - 2) == ARCHIVE_FILTER_RPM)
    throw FormatError(
        "it is an RPM package whose payload is not known. Unpack it and check the folder");
  state.size = member.size;
  state.consumed = 0;
  state.head.clear();
  state.has_head = false;
  state.in_member = !is_raw;
  return member;
}

std::string_view ArchiveReader::head() {
  if (!std::exchange(state_->has_head, true)) state_->read(state_->head, head_size);
  return state_->head;
}

std::string ArchiveReader::contents() {
  const auto check = [](std::uint64_t size) {
    if (size <= largest_member) return;
    throw FormatError("it holds a binary of over " + std::to_string(largest_member >> 30) +
                      " GiB. If it is sound, unpack it and check the folder");
  };
  const std::uint64_t declared = state_->size.value_or(0);
  Allowance(*state_->allowance).spend(declared - std::min(declared, state_->consumed));
  check(declared);
  std::string bytes = std::exchange(state_->head, {});
  // Reserved pages take no memory until they are written.
  if (declared > block_size) bytes.reserve(declared + block_size);
  while (state_->read(bytes, block_size)) check(bytes.size());
  return bytes;
}

}  // namespace isakit
