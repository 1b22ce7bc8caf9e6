// Whether code that was compiled for one ISA may stand in for another's. It may if all the text
// that it can reach is the same at both. A wrong yes would change what a program does, so unlike
// dependence.hpp this follows bodies too, and takes a word for every declaration that is spelled
// so.
#pragma once

#include <unordered_map>

#include "dispatch/checks/survey.hpp"
#include "formats/object.hpp"

namespace isakit {

/// What one source means differently at two ISAs.
class Difference {
 public:
  bool is_in_source() const { return is_in_everything() || names_.count(emitted) != 0; }

  /// Whether that function of the object may be affected.
  bool reaches(const Object& object, const Symbol& function) const;

 private:
  friend class Sameness;

  // Names of no declaration: for all that ends up in the object unasked, and for what can change
  // the meaning of any text.
  static constexpr std::string_view emitted = "(emitted)", everything = "(everything)";

  bool is_in_everything() const { return names_.count(everything) != 0; }

  std::unordered_set<std::string_view> names_;
  const std::unordered_map<std::string_view, std::size_t>* declared_ = nullptr;
};

class Sameness {
 public:
  /// The survey must have been asked about the source's own text.
  Sameness(const Job& job, const Survey& survey);

  /// Valid as long as this is. The ISAs are positions in the set.
  Difference between(std::size_t isa, std::size_t other) const;

 private:
  /// One reading, by the names that it declares.
  struct Text {
    std::unordered_map<std::string_view, std::size_t> digests;
    std::vector<std::vector<std::string_view>> keys;  ///< by declaration: the names that lead to it
    std::unordered_map<std::string_view, std::vector<std::size_t>> users;  ///< that spell each word
    std::vector<std::size_t> with_vectors;
  };
  class TextReader;

  const Job& job_;
  const Survey& survey_;
  std::vector<Text> texts_;
};

}  // namespace isakit
