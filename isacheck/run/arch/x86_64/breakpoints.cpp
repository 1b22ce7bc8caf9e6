#include "isacheck/run/arch/x86_64/breakpoints.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <ctime>
#include <utility>

#include "formats/elf/file.hpp"
#include "isacheck/run/arch/x86_64/sites.hpp"
#include "support/cache.hpp"
#include "support/error.hpp"
#include "support/mapped_file.hpp"

namespace isakit::run {
namespace {

/// Changes whenever the file's contents may have.
std::string version_of(const struct stat& file) {
  return fmt::format("{} {} {} {}.{} {}.{}", file.st_dev, file.st_ino, file.st_size,
                     file.st_mtim.tv_sec, file.st_mtim.tv_nsec, file.st_ctim.tv_sec,
                     file.st_ctim.tv_nsec);
}

struct stat status_of(const std::string& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) throw Error("it cannot be opened");
  return status;
}

// Each site as its distance from the last, in bytes that add up; 255 means that more follow.
std::string packed(const std::vector<std::uint64_t>& sites) {
  std::string bytes;
  std::uint64_t last = 0;
  for (const std::uint64_t site : sites) {
    const std::uint64_t distance = site - std::exchange(last, site);
    bytes.append(distance / 255, '\xFF').push_back(static_cast<char>(distance % 255));
  }
  return bytes;
}

std::vector<std::uint64_t> unpacked(std::string_view bytes, std::uint64_t file_size) {
  std::vector<std::uint64_t> sites;
  std::uint64_t site = 0;
  for (const char byte : bytes) {
    site += static_cast<unsigned char>(byte);
    if (byte != '\xFF' && site < file_size) sites.push_back(site);
  }
  return sites;
}

}  // namespace

const std::vector<std::uint64_t>& Breakpoints::sites_of(const std::string& file,
                                                        std::string_view bytes) {
  constexpr std::size_t size_worth_keeping = 1 << 20;
  const struct stat status = status_of(file);
  const std::string version = version_of(status);
  if (const auto known = known_.find(version); known != known_.end()) return known->second;
  // Within one tick of the clock, a file can change again and keep its times.
  const bool lasts = status.st_nlink != 0 && std::time(nullptr) - status.st_ctim.tv_sec > 2;
  const std::string key =
      fmt::format("breakpoints 1, by {}, for {}, in {}", version_of(status_of("/proc/self/exe")),
                  lacking_.to_string(), version);
  const std::string sites =
      cached(lasts && bytes.size() >= size_worth_keeping ? cache_folder() : "", key,
             [&] { return packed(breakpoint_sites(bytes, lacking_)); });
  return known_[version] = unpacked(sites, bytes.size());
}

void Breakpoints::plant(Tracee& tracee, const Mapping& mapping, const std::string& file) {
  constexpr std::uint64_t page_size = 4096, longest_write = 1 << 20;
  if (file.empty()) throw Error("it cannot be opened");
  const MappedFile contents(file);
  if (!is_elf(contents.bytes()) || ElfFile(contents.bytes()).arch() != Arch::x86_64) return;
  const std::vector<std::uint64_t>& sites = sites_of(file, contents.bytes());
  auto site = std::lower_bound(sites.begin(), sites.end(), mapping.offset);
  const auto end =
      std::lower_bound(site, sites.end(), mapping.offset + mapping.end - mapping.start);
  // One write covers adjacent pages, but no page without a site: each one written is copied.
  for (std::string patch; site != end;) {
    const std::uint64_t start = *site;
    auto after = site + 1;
    while (after != end && *after / page_size <= after[-1] / page_size + 1 &&
           *after - start < longest_write) {
      ++after;
    }
    patch = contents.bytes().substr(start, after[-1] + 1 - start);
    for (; site != after; ++site) patch[*site - start] = breakpoint_byte;
    if (!tracee.write(mapping.start + start - mapping.offset, patch)) {
      tracee.registers();  // throws if the reason is that the thread has died
      throw Error("the kernel refuses breakpoints in it");
    }
  }
}

}  // namespace isakit::run
