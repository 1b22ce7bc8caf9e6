#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <cerrno>

#include "isapack/launcher/become.hpp"

namespace isakit::launcher {
namespace {

bool fill(long file, Bytes build) {
  for (std::size_t done = 0; done < build.size;) {
    const long count = call(SYS_write, file, build.data + done, build.size - done);
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

struct PathOf {
  explicit PathOf(long file) {
    char* end = letters + sizeof folder;
    for (long rest = file / 10; rest != 0; rest /= 10) ++end;
    for (*end = '\0'; end >= letters + sizeof folder; file /= 10) {
      *--end = static_cast<char>('0' + file % 10);
    }
    __builtin_memcpy(letters, folder, sizeof folder - 1);
  }

  static constexpr char folder[] = "/proc/self/fd/";
  char letters[40];
};

void execute_file(const Process& process, long file) {
  call(SYS_execveat, file, "", process.arguments, process.environment, AT_EMPTY_PATH);
  // Emulators and some sandboxes lack execveat.
  call(SYS_execve, PathOf(file).letters, process.arguments, process.environment);
}

void try_memory(const Process& process, Bytes build) {
  constexpr unsigned executable = 0x10;  // MFD_EXEC, which kernels before 6.3 reject
  constexpr unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
  long file = call(SYS_memfd_create, process.name, flags | executable);
  if (file == -EINVAL) file = call(SYS_memfd_create, process.name, flags);
  if (file < 0) return;
  if (fill(file, build)) {
    call(SYS_fcntl, file, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE);
    execute_file(process, file);
  }
  call(SYS_close, file);
}

// The file never has a name, so no other user can swap it and nothing is left behind.
void try_folder(const Process& process, Bytes build, const char* folder) {
  const long unnamed =
      call(SYS_openat, AT_FDCWD, folder, O_TMPFILE | O_EXCL | O_WRONLY | O_CLOEXEC, 0500);
  if (unnamed < 0) return;
  // A file that is open for writing cannot be executed.
  const long file = fill(unnamed, build)
                        ? call(SYS_openat, AT_FDCWD, PathOf(unnamed).letters, O_RDONLY | O_CLOEXEC)
                        : -1;
  call(SYS_close, unnamed);
  if (file < 0) return;
  execute_file(process, file);
  call(SYS_close, file);
}

}  // namespace

void execute(const Process& process, Bytes build) {
  // Writing past the limit raises SIGXFSZ, also in memory.
  rlimit file_size{RLIM_INFINITY, RLIM_INFINITY};
  call(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, &file_size);
  if (file_size.rlim_cur < build.size) return;

  try_memory(process, build);
  const char* const chosen = process.variable("TMPDIR");
  if (chosen != nullptr && process.auxiliary(AT_SECURE) == 0) try_folder(process, build, chosen);
  const char* const folders[] = {"/dev/shm", "/tmp", "/var/tmp"};
  for (const char* folder : folders) try_folder(process, build, folder);
}

}  // namespace isakit::launcher
