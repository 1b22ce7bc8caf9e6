// One ISA's object, with the indexes that planning needs.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "dispatch/rewrite/machine.hpp"
#include "formats/object.hpp"

namespace isakit {

struct Place {
  SectionId section = no_id;
  std::uint64_t offset = 0;

  friend bool operator==(const Place& a, const Place& b) {
    return a.section == b.section && a.offset == b.offset;
  }
  struct Hash {
    std::size_t operator()(const Place& place) const noexcept {
      return place.section + place.offset * 1000003;
    }
  };
};

/// What a relocation points at, and why.
struct Reference {
  enum Use : std::uint8_t {
    branch,
    address,   ///< a pointer that the program can see
    position,  ///< these very bytes: for unwinding, debugging or a jump table
  };
  const Symbol* symbol = nullptr;  ///< null for a plain number
  Place place;                     ///< its section is no_id if the object does not hold it
  Use use = address;
  std::int64_t bias = 0;  ///< Machine::bias
};

/// A nameless constant, and where in it a relocation points.
struct Literal {
  std::string_view bytes;
  std::int64_t offset = 0;

  friend bool operator==(const Literal& a, const Literal& b) {
    return a.offset == b.offset && a.bytes == b.bytes;
  }
};

class Variant {
 public:
  Variant(Object object, const Machine& machine);

  const Object& object() const { return object_; }
  SectionId section_count() const { return static_cast<SectionId>(object_.sections.size()); }
  const Section& section(SectionId id) const { return object_.sections[id]; }
  SymbolId id_of(const Symbol& symbol) const {
    return static_cast<SymbolId>(&symbol - object_.symbols.data());
  }

  /// Its named symbols, in order of address, with globals before locals.
  const std::vector<const Symbol*>& symbols_in(SectionId id) const { return symbols_in_[id]; }
  bool defines_globals(SectionId id) const;
  const std::vector<SectionId>& attachments(SectionId id) const { return attachments_[id]; }
  /// The members of its group, itself included; none if it has no group.
  const std::vector<SectionId>& group_of(SectionId id) const;

  const Symbol* global(std::string_view name) const;
  bool is_in_code(const Symbol& symbol) const;
  const Symbol* symbol_at(Place place) const;
  /// The function that starts there, by a global name if it has one.
  const Symbol* function_at(Place place) const;

  Reference resolve(const Section& from, const Relocation& relocation) const;

  /// The entry of a constant pool that a relocation points at.
  std::optional<Literal> pooled_literal(const Relocation& relocation) const;
  /// The read-only bytes without a name that start at `place`, up to the next that are referred to.
  std::optional<Literal> loose_literal(Place place) const;

 private:
  void relocate_own_addresses();

  Object object_;
  const Machine* machine_;
  std::vector<std::vector<const Symbol*>> symbols_in_;
  std::vector<std::vector<SectionId>> attachments_;
  std::vector<std::vector<SectionId>> groups_;
  std::vector<std::uint32_t> group_ids_;
  std::unordered_map<std::string_view, const Symbol*> globals_;
  mutable std::vector<std::vector<std::uint64_t>> referenced_offsets_;  // made on first use
};

}  // namespace isakit
