// The globals that keep answers about the CPU, as they are once detection has run.
#pragma once

#include <map>
#include <unordered_map>

#include "analysis/code/image.hpp"
#include "analysis/evaluation/state.hpp"

namespace isakit::evaluation {

/// Only what comes from the CPU is recorded, so a function that sets such a variable from its
/// argument counts as an override that is not used.
class Variables {
 public:
  static constexpr std::uint32_t nobody = ~std::uint32_t{0};

  explicit Variables(const Image& image) : image_(image) {}

  /// What the file gives the word before anything runs.
  Value initial(std::uint64_t word) const;

  /// The bits of the word that belong to such variables.
  std::uint64_t mask_of(std::uint64_t word) const;

  std::size_t count_writers(std::uint64_t word) const;

  /// As `reader` finds it: without its own writes, so that a lazy detection runs.
  Value read(std::uint64_t word, std::uint32_t reader) const;

  /// Whether such a variable can be reached from that address.
  bool is_near(std::uint64_t address) const;
  /// The same, for an address a little after the start of a record.
  bool is_in_record(std::uint64_t address) const;
  bool is_guessed_record(std::uint64_t address) const;
  void add_record(std::uint64_t start, bool is_sure) {
    if (start != 0) records_[start] |= is_sure;
  }

  /// Replaces what `writer` wrote before. Returns the cells that others now find changed.
  std::vector<Cell> write(std::uint32_t writer, const std::vector<Cell>& cells);

 private:
  struct Write {
    std::uint32_t writer = 0;
    std::uint64_t changed = 0;
    Value value;
  };

  struct Word {
    std::uint64_t mask = 0;
    std::uint32_t owner = 0;  ///< its first writer, whose constants count too
    std::vector<Write> writes;
  };

  const Image& image_;
  std::unordered_map<std::uint64_t, Word> words_;
  std::map<std::uint64_t, bool> records_;  ///< with whether it is sure
  std::unordered_map<std::uint32_t, std::vector<Cell>> written_by_;
};

}  // namespace isakit::evaluation
