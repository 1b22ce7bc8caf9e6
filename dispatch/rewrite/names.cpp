#include "dispatch/rewrite/names.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace isakit {
namespace {

// To an ELF linker, '@' starts a symbol version. In Microsoft's names it ends each part.
std::string without_version_mark(std::string_view name) {
  std::string plain(name);
  if (!contains(name, "?")) std::replace(plain.begin(), plain.end(), '@', '_');
  return plain;
}

}  // namespace

Names::Names(const ManifestSet& set) : set_("." + as_suffix(set.name)) {
  if (set.held || set_ != "." + set.name || set.isas != default_isas(set.isas.front().arch)) {
    identity_ = ".s" + set.id;
  }
  for (const Isa& isa : set.isas) isas_.push_back("." + as_suffix(isa.name));
}

std::string Names::local(std::string_view name, VariantId variant) const {
  return without_version_mark(name) + set_ + isas_[variant];
}

std::string Names::linked(std::string_view name, VariantId variant, VariantMask serves) const {
  const std::string also = serves == mask_of(variant) ? "" : ".for" + std::to_string(serves);
  return local(name, variant) + identity_ + also;
}

std::string Names::of_set(std::string_view name, std::string_view role) const {
  return without_version_mark(name) + set_ + identity_ + "." + std::string(role);
}

std::string loader_symbol(const ManifestSet& set, std::string_view role) {
  return "isakit_" + std::string(role) + "_" + set.id;
}

}  // namespace isakit
