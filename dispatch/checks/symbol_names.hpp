// From the names of declarations to the symbols that hold them.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace isakit {

/// The identifiers that a mangled name spells, in order. Any other name is its own.
std::vector<std::string_view> identifiers_in(std::string_view symbol);

/// Names such as "ns::Table", each with a value.
class NameIndex {
 public:
  void add(std::string_view full_name, std::string value = {});

  /// The value of a name that the symbol holds anywhere, as in a template's argument; else null.
  const std::string* held_by(std::string_view symbol) const;

  /// The same, for a name that is the symbol's own, or its class's.
  const std::string* declaring(std::string_view symbol) const;

 private:
  struct Entry {
    std::vector<std::string> parts;
    std::string value;
  };
  std::unordered_map<std::string, std::vector<Entry>> by_last_part_;
};

}  // namespace isakit
