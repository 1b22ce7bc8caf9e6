// The ISA=FILE arguments.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "isa/isa.hpp"
#include "support/error.hpp"

namespace isakit {

/// The call is right and the inputs can be read, but they cannot be packed.
class Refusal : public Error {
 public:
  using Error::Error;
};

struct Input {
  Isa isa;
  std::string path;
};

/// In the order of selection: each ISA after those that it includes, and otherwise as given.
/// Throws Error unless the ISAs are distinct, of `arch`, and have a baseline.
std::vector<Input> parse_inputs(const std::vector<std::string>& arguments, Arch arch);

std::vector<Isa> isas_of(const std::vector<Input>& inputs);

/// Throws Error if an input is no regular file, or if writing `output` would replace it.
void check_paths(const std::vector<Input>& inputs, const std::filesystem::path& output);

}  // namespace isakit
