#include "isacheck/run/engines/breakpoints.hpp"

#include <sys/stat.h>

#include "formats/elf_file.hpp"
#include "isacheck/input/mapped_file.hpp"
#include "isacheck/run/engines/sites.hpp"
#include "support/error.hpp"

namespace isakit::run {

const std::vector<std::uint64_t>& Breakpoints::sites_of(const std::string& file,
                                                        std::string_view bytes) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) throw Error("it cannot be opened");
  const FileVersion version(status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                            status.st_ctim.tv_nsec);
  const auto known = known_.find(version);
  if (known != known_.end()) return known->second;
  return known_.emplace(version, breakpoint_sites(bytes, lacking_)).first->second;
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
  // One write covers neighbouring pages, but no page without a site: each one written is copied.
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
