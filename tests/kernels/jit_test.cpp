#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <fstream>
#include <future>

#include "tests/kernels/harness.hpp"

namespace {

std::atomic<bool> refuse_execution{false};
std::atomic<int> made_executable{0};
std::atomic<int> made_writable_and_executable{0};

}  // namespace

// Stands in for libc's, to watch the JIT and to act as a system that forbids generated code.
extern "C" int mprotect(void* address, std::size_t bytes, int protection) noexcept {
  if ((protection & PROT_EXEC) != 0) {
    if (refuse_execution) return errno = EACCES, -1;
    ++made_executable;
    if ((protection & PROT_WRITE) != 0) ++made_writable_and_executable;
  }
  return static_cast<int>(syscall(SYS_mprotect, address, bytes, protection));
}

namespace isakit::kernels::testing {
namespace {

/// Each width needs code of its own.
std::vector<float> blur(Index width, Index taps = 4) {
  const Shape x_shape{1, 1, 12, width + taps}, w_shape{2, 1, 2, taps};
  Random random(width);
  const Guarded<float> x(random, x_shape, false), w(random, w_shape, false);
  const Shape shape = conv2d_shape(x_shape, w_shape);
  std::vector<float> out(count_of(shape));
  conv2d(x.input(), w.input(), std::nullopt, {out.data(), shape});
  return out;
}

std::vector<float> compiled_blur(Index width, Index taps = 4) {
  set_jit(false);
  std::vector<float> out = blur(width, taps);
  set_jit(true);
  return out;
}

std::string why_no_jit(Index width, Index taps = 4) {
  for (const auto& [name, reason] :
       explain<float>({1, 1, 12, width + taps}, {2, 1, 2, taps}).passed_over) {
    if (name == "jit") return reason;
  }
  return "";
}

bool lacks_jit() {
  if (!has_avx2()) skip_case("a test of the JIT was not run below v3: there is no JIT there");
  return !has_avx2();
}

/// How many mappings with these permissions have no file.
int anonymous_mappings(const std::string& permissions) {
  std::ifstream maps("/proc/self/maps");
  int count = 0;
  for (std::string line; std::getline(maps, line);) {
    count += line.find(permissions) != std::string::npos &&
             line.find_first_of("/[") == std::string::npos;
  }
  return count;
}

TEST_CASE("code is generated only for a selected ISA that has AVX2", "[jit]") {
  const bool allowed = isa() == std::string("x86-64-v3") || isa() == std::string("x86-64-v4");
  const int before = made_executable;
  CHECK(blur(901) == compiled_blur(901));
  CHECK((made_executable > before) == allowed);
  CHECK(why_no_jit(901) == (allowed ? "" : "the selected ISA does not include x86-64-v3"));
  CHECK(made_writable_and_executable == 0);
  CHECK(anonymous_mappings(" rwx") == 0);
}

TEST_CASE("the compiled kernel stands in for the JIT", "[jit]") {
  if (lacks_jit()) return;
  SECTION("when executable memory is refused") {
    refuse_execution = true;
    CHECK(blur(902) == compiled_blur(902));
    CHECK(why_no_jit(902) == "the system refused executable memory");
    refuse_execution = false;
  }
  SECTION("when the code would be too large") {
    CHECK(blur(100, 512) == compiled_blur(100, 512));
    CHECK(why_no_jit(100, 512) == "the code would be too large");
  }
}

TEST_CASE("the code cache is bounded, and serves many threads", "[jit]") {
  if (lacks_jit()) return;
  constexpr Index shapes = 200, first = 1000;
  std::vector<std::vector<float>> expected(shapes);
  for (Index i = 0; i < shapes; ++i) expected[i] = compiled_blur(first + i);
  const auto count_wrong = [&](Index step) {
    int wrong = 0;
    for (Index i = 0; i < shapes; ++i)
      wrong += blur(first + i * step % shapes) != expected[i * step % shapes];
    return wrong;
  };
  std::vector<std::future<int>> callers;
  for (const Index step : {1, 1, 3, 7})
    callers.push_back(std::async(std::launch::async, count_wrong, step));
  for (std::future<int>& caller : callers) CHECK(caller.get() == 0);

  blur(first);
  const int before = made_executable;
  blur(first);
  CHECK(made_executable == before);
  CHECK(count_wrong(1) == 0);
  CHECK(made_executable - before >= shapes - 64);
}

}  // namespace
}  // namespace isakit::kernels::testing
