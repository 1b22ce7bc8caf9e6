#include "support/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "support/error.hpp"

namespace isakit {

MappedFile::MappedFile(const std::string& path) {
  const auto failure = [](int number) {
    return Error("it cannot be opened: " + std::generic_category().message(number));
  };
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) throw failure(errno);
  if (!S_ISREG(status.st_mode)) throw Error("it is not a regular file or a folder");
  if (status.st_size == 0) return;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) throw failure(errno);
  const auto size = static_cast<std::size_t>(status.st_size);
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int number = errno;
  close(descriptor);
  if (start == MAP_FAILED) throw failure(number);
  bytes_ = {static_cast<const char*>(start), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

}  // namespace isakit
