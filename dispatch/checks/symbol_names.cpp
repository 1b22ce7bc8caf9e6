#include "dispatch/checks/symbol_names.hpp"

#include <algorithm>

#include "dispatch/checks/tokens.hpp"
#include "dispatch/compilers/dump_text.hpp"
#include "formats/symbol_kinds.hpp"
#include "support/microsoft_names.hpp"

namespace isakit {
namespace {

// The tables of exceptions have a whole name behind a prefix.
bool is_microsofts(std::string_view symbol) {
  return contains(symbol, "?") && contains(symbol, "@");
}

// In a name that cannot be read, an identifier ends at an '@', and starts after codes that have no
// lower-case letter.
std::vector<std::string_view> microsoft_identifiers(std::string_view symbol) {
  if (starts_with(symbol, "??_C@")) return {};  // a string
  if (const auto name = read_microsoft_name(symbol); name && !name->identifiers.empty())
    return name->identifiers;
  std::vector<std::string_view> identifiers;
  for (std::string_view piece : split(symbol, '@')) {
    for (; !piece.empty(); piece.remove_prefix(1)) {
      identifiers.push_back(piece);
      if (piece.front() >= 'a' && piece.front() <= 'z') break;
    }
  }
  return identifiers;
}

// A name of over 4096 bytes is replaced by its digest, so it could hold anything.
bool is_digest(std::string_view symbol) { return starts_with(symbol, "??@"); }

// The function or variable, after the namespaces and classes around it.
std::vector<std::string_view> path_of(std::string_view symbol) {
  if (is_microsofts(symbol)) {
    const auto name = read_microsoft_name(symbol);
    return name ? name->path : microsoft_identifiers(symbol);
  }
  if (!starts_with(symbol, "_Z")) return {undecorated(symbol)};
  std::string_view rest =
      symbol.substr(std::min(symbol.find_first_not_of("NKVROL", 2), symbol.size()));
  std::vector<std::string_view> path;
  for (;;) {
    const auto length = static_cast<std::size_t>(take_number(rest));
    if (length == 0 || length > rest.size()) return path;
    path.push_back(rest.substr(0, length));
    rest.remove_prefix(length);
  }
}

}  // namespace

// Digits also number substitutions and give values, as in S1_ and Li8E. Trying every run of digits
// as a length finds some words that are none, and misses no identifier.
std::vector<std::string_view> identifiers_in(std::string_view symbol) {
  if (is_microsofts(symbol)) return microsoft_identifiers(symbol);
  if (!starts_with(symbol, "_Z")) return {undecorated(symbol)};
  std::vector<std::string_view> identifiers;
  for (std::size_t at = 0; (at = symbol.find_first_of("123456789", at)) != nowhere; ++at) {
    std::string_view rest = symbol.substr(at);
    const auto length = static_cast<std::size_t>(take_number(rest));
    if (length != 0 && length <= rest.size()) identifiers.push_back(rest.substr(0, length));
  }
  return identifiers;
}

void NameIndex::add(std::string_view full_name, std::string value) {
  Entry entry{{}, std::move(value)};
  for_each_word(full_name, [&](std::string_view part) {
    if (part != "std") entry.parts.emplace_back(part);  // which is mangled as St
  });
  if (!entry.parts.empty()) by_last_part_[entry.parts.back()].push_back(entry);
}

// A substitution stands for a part that is spelled earlier, so each part is there at least once.
const std::string* NameIndex::held_by(std::string_view symbol) const {
  if (by_last_part_.empty()) return nullptr;
  if (is_digest(symbol)) return &by_last_part_.begin()->second.front().value;
  const std::vector<std::string_view> identifiers = identifiers_in(symbol);
  const auto is_spelled = [&](const std::string& part) {
    return std::count(identifiers.begin(), identifiers.end(), part) != 0;
  };
  for (const std::string_view identifier : identifiers) {
    const auto found = by_last_part_.find(std::string(identifier));
    if (found == by_last_part_.end()) continue;
    for (const Entry& entry : found->second) {
      if (std::all_of(entry.parts.begin(), entry.parts.end(), is_spelled)) return &entry.value;
    }
  }
  return nullptr;
}

const std::string* NameIndex::declaring(std::string_view symbol) const {
  if (by_last_part_.empty()) return nullptr;
  std::vector<std::string_view> path;
  for (const std::string_view next : path_of(symbol)) {
    path.push_back(next);
    const auto found = by_last_part_.find(std::string(path.back()));
    if (found == by_last_part_.end()) continue;
    // The path may have an inline namespace more, and a C name has none of its namespaces.
    const auto is_spelled = [&](const std::string& part) {
      return !is_mangled(symbol) || std::count(path.begin(), path.end(), part) != 0;
    };
    for (const Entry& entry : found->second) {
      if (std::all_of(entry.parts.begin(), entry.parts.end(), is_spelled)) return &entry.value;
    }
  }
  return nullptr;
}

}  // namespace isakit
