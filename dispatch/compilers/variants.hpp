// Compiling a source once for each ISA.
#pragma once

#include <filesystem>
#include <vector>

#include "dispatch/compilers/job.hpp"
#include "formats/object.hpp"

namespace isakit {

/// Removes files when it goes out of scope.
class Cleanup {
 public:
  Cleanup() = default;
  ~Cleanup();
  Cleanup(const Cleanup&) = delete;
  Cleanup& operator=(const Cleanup&) = delete;

  void add(const std::filesystem::path& path) { paths_.push_back(path); }
  void cancel() { paths_.clear(); }

 private:
  std::vector<std::filesystem::path> paths_;
};

struct Variants {
  int status = 0;
  std::vector<std::size_t> compiled;  ///< positions in the set
  std::vector<Object> objects;        ///< one for each of the set's ISAs
  Words files;                        ///< all that any variant read, the source first
};

/// Gives every later compile one time of day.
void stop_the_clock();

/// Prints the diagnostics. The compiler's side files, such as .dwo, are added to `on_failure`.
Variants compile_variants(const Job& job, Cleanup& on_failure);

}  // namespace isakit
