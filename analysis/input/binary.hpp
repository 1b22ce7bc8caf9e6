// From the bytes of one file to its module, or to the reason why there is none.
#pragma once

#include <memory>

#include "analysis/graph/module.hpp"
#include "analysis/input/packing.hpp"
#include "analysis/rules/verdict.hpp"

namespace isakit {

/// Whether a file that starts so holds machine code, in a format that is read or not.
bool is_binary(std::string_view head);

enum class System : std::uint8_t { linux_kernel, windows, macos, other };

/// What a binary was built for. Android's and the BSDs' are `other`. Nothing where it does not say.
std::optional<System> system_of(std::string_view bytes);

std::string_view title_of(System system);

struct Binary {
  std::shared_ptr<const Module> module;
  Verdict verdict = Verdict::not_checked;            ///< without a module
  std::string problem;                               ///< without a module
  std::shared_ptr<const Packing> packing = nullptr;  ///< if isapack made it
};

/// Never throws for what the bytes hold. `owner` keeps them alive, and may be kept.
Binary read_binary(std::string_view bytes, const std::shared_ptr<const void>& owner);

}  // namespace isakit
