#include "isacheck/run/trace/seccomp.hpp"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace isakit::run {

int install_filter(sock_filter* instructions, std::uint16_t count) {
  const sock_fprog program{count, instructions};
  // Without SPEC_ALLOW, older kernels slow every filtered process down with mitigations.
  const auto install = [&] {
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                   &program) == 0;
  };
  // Only a privileged process may have a filter and still gain privileges.
  return install() || (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && install()) ? 0 : errno;
}

}  // namespace isakit::run
