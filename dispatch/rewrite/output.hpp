// Carries out a plan: builds the merged object.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "dispatch/rewrite/names.hpp"
#include "dispatch/rewrite/plan.hpp"

namespace isakit {

class Output {
 public:
  explicit Output(const Plan& plan);

  Object build();

 private:
  /// Where a variant's section lies in the result.
  struct Placement {
    SectionId section = no_id;
    std::uint64_t shift = 0;
  };

  const ObjectFormat& format() const { return format_of(out_.container); }

  // output.cpp: the variants' sections and symbols.
  void copy_sections();
  void copy_sectionless_symbols();
  void copy_relocations(SectionRef from);
  bool is_wanted(SectionRef ref) const;
  bool is_gone(VariantId variant, const Target& target) const;
  Placement place(SectionRef ref);
  Placement place_loaded(SectionRef ref);
  Placement place_unloaded(SectionRef ref);
  Section copy_header(SectionRef ref);
  void copy_symbols(SectionRef ref, Placement placement);
  void export_symbols(SectionRef ref);
  void define_as(SymbolId id, const Symbol& original, const Symbol& place);
  std::string linked_name(std::string_view name, SectionRef ref) const;
  std::string own_name(std::string_view name) const;
  SymbolId section_symbol(SectionId section);
  SymbolId absolute_zero();
  SymbolId global(std::string_view name);
  SymbolId define(Symbol symbol);
  SymbolId named(std::string_view original_name);
  Address address_of(VariantId variant, const Target& target);
  Address own_address(VariantId variant, const Symbol& symbol, std::int64_t addend);

  // output_stubs.cpp
  void add_stub(const Stub& stub);
  void add_inner_stub(const Stub& stub);
  void add_split_markers(const Stub& stub);
  Address link_variant(const Stub& stub, std::uint32_t isa, Address target,
                       const std::string& group);
  std::uint64_t keep_attributes(const Stub& stub, Section& code) const;
  void explain_missing_name(const std::string& name);
  Symbol add_stub_code(const Stub& stub, const std::vector<Address>& targets,
                       const std::string& group);
  Address branch_target(const Stub& stub, std::uint32_t isa, const std::string& group,
                        Address& missing);
  Address missing_target(const Stub& stub, const std::string& group);
  SectionId add_jump(Address target, const std::string& group);
  SectionId add_code(Section code, const std::string& group);
  SymbolId loader(std::string_view role);
  void fill_gate_list(const GateList& list);

  const Plan& plan_;
  const Names names_, listed_names_;
  const bool runs_everywhere_;  // no CPU is below the baseline
  Object out_;
  bool has_unwind_records_ = false;
  std::vector<std::vector<Placement>> placements_;  // by variant
  std::vector<std::vector<SymbolId>> symbols_;      // by variant
  std::vector<SectionRef> unrelocated_;
  std::vector<SymbolId> section_symbols_;
  SymbolId absolute_zero_ = no_id;
  std::unordered_map<std::string, SymbolId> globals_;
  std::map<std::pair<std::string_view, std::string_view>, std::vector<SectionRef>> unloaded_;
  std::vector<SymbolId> stub_symbols_;
};

}  // namespace isakit
