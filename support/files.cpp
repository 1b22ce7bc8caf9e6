#include "support/files.hpp"

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <random>

#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

File open_file(const fs::path& path, bool writing) {
#ifdef _WIN32
  return {_wfopen(path.c_str(), writing ? L"wb" : L"rb"), std::fclose};
#else
  return {std::fopen(path.c_str(), writing ? "wb" : "rb"), std::fclose};
#endif
}

std::error_code last_error() { return {errno, std::generic_category()}; }

[[noreturn]] void fail(const std::string& action, const fs::path& path, std::error_code reason) {
  const bool full = reason == std::errc::no_space_on_device;
  throw Error("cannot " + action + " " + quoted(path.u8string()) + ": " + reason.message() +
              (full ? ". Free some space there and try again." : "."));
}

std::error_code try_write(const fs::path& path, std::string_view contents) {
  File file = open_file(path, true);
  if (!file || std::fwrite(contents.data(), 1, contents.size(), file.get()) != contents.size() ||
      std::fclose(file.release()) != 0) {
    return last_error();
  }
  return {};
}

std::string random_name(std::string_view prefix) {
  std::random_device source;
  return std::string(prefix) + std::to_string(std::uint64_t{source()} << 32 | source());
}

}  // namespace

std::string read_file(const fs::path& path) {
  const File file = open_file(path, false);
  if (!file) fail("read", path, last_error());
  std::string contents;
  std::error_code unknown_size;
  const auto size = fs::file_size(path, unknown_size);
  if (!unknown_size) contents.reserve(size);
  std::array<char, 65536> block;
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    contents.append(block.data(), count);
  }
  if (std::ferror(file.get()) != 0) fail("read", path, last_error());
  return contents;
}

void write_file(const fs::path& path, std::string_view contents) {
  if (const std::error_code failure = try_write(path, contents)) fail("write", path, failure);
}

void replace_file(const fs::path& path, std::string_view contents, bool executable) {
  std::error_code ignored;
  if (fs::is_other(path, ignored)) {
    write_file(path, contents);
    return;
  }
  const fs::path temporary = path.parent_path() / random_name(".isakit-");
  std::error_code failure = try_write(temporary, contents);
  if (!failure && executable) {
    // Whoever the umask lets read it may run it.
    const auto readers =
        static_cast<unsigned>(fs::status(temporary, ignored).permissions()) & 0444U;
    fs::permissions(temporary, static_cast<fs::perms>(readers >> 2), fs::perm_options::add,
                    failure);
  }
  if (!failure) fs::rename(temporary, path, failure);
  if (failure) {
    fs::remove(temporary, ignored);
    fail("write", path, failure);
  }
}

TemporaryFolder::TemporaryFolder(std::string_view prefix) {
  std::error_code failure;
  const fs::path parent = fs::temp_directory_path(failure);
  if (failure) {
    throw Error("there is no folder for temporary files: " + failure.message() +
                ". Set TMPDIR to a writable folder.");
  }
  path_ = fs::absolute(parent) / random_name(prefix);
  if (!fs::create_directory(path_, failure)) fail("create", path_, failure);
  fs::permissions(path_, fs::perms::owner_all, failure);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace isakit
