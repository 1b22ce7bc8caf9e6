// Compiling a source once for each ISA.
#pragma once

#include <optional>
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

/// All lists but the last have an entry for each of the set's ISAs.
struct Variants {
  explicit Variants(const Job& job)
      : objects(job.set.isas.size()), outcomes(objects.size()), intermediate_code(objects.size()) {}

  std::vector<Object> objects;
  std::vector<std::optional<Outcome>> outcomes;  ///< nothing where it was not compiled
  Words intermediate_code;                       ///< for link-time optimisation
  Words files;                                   ///< all that any variant read, the source first

  /// Positions in the set.
  std::vector<std::size_t> compiled() const;

  /// That of a compile that failed, or 0.
  int status() const;
};

/// Gives every later compile one time of day.
void stop_the_clock();

/// Compiles for those of `isas` that it has not yet, side by side where the build allows. Once the
/// first has failed, no more are started. The compiler's side files, such as .dwo, are added to
/// `on_failure`.
void compile_variants(const Job& job, const std::vector<std::size_t>& isas, Variants& variants,
                      Cleanup& on_failure);

/// Prints what the compiler said.
void report(const Job& job, const Variants& variants);

}  // namespace isakit
