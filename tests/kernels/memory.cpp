#include "tests/kernels/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace isakit::kernels::testing {
namespace {

constexpr int anonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
constexpr int writable = PROT_READ | PROT_WRITE;

std::size_t page() { return sysconf(_SC_PAGESIZE); }

std::size_t whole_pages(std::size_t bytes) { return (bytes + page() - 1) / page() * page(); }

std::byte* map(std::byte* at, std::size_t bytes, int protection, int flags, int file = -1) {
  void* memory = mmap(at, bytes, protection, flags | (at != nullptr ? MAP_FIXED : 0), file, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  return static_cast<std::byte*>(memory);
}

}  // namespace

Pages::Pages(std::size_t bytes)
    : begin_(map(nullptr, whole_pages(bytes) + 2 * page(), PROT_NONE, anonymous) + page()),
      end_(begin_ + whole_pages(bytes)) {
  if (bytes != 0) separate(0, bytes);
}

Pages::~Pages() { munmap(begin_ - page(), end_ - begin_ + 2 * page()); }

std::size_t Pages::repeat() {
  const std::size_t period = 1021 * page();
  const int file = memfd_create("repeated", 0);
  if (file < 0 || ftruncate(file, static_cast<off_t>(period)) != 0) {
    throw std::system_error(errno, std::generic_category(), "memfd_create");
  }
  for (std::byte* at = begin_; at < end_; at += period) {
    map(at, std::min<std::size_t>(period, end_ - at), writable, MAP_SHARED | MAP_POPULATE, file);
  }
  close(file);
  return std::min<std::size_t>(period, end_ - begin_);
}

void Pages::separate(std::size_t offset, std::size_t bytes) {
  const std::size_t first = offset / page() * page();
  map(begin_ + first, whole_pages(offset + bytes) - first, writable, anonymous);
}

}  // namespace isakit::kernels::testing
