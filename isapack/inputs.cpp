#include "isapack/inputs.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

Input parse_input(const std::string& argument, Arch arch) {
  const std::size_t sign = argument.find('=');
  if (sign == std::string::npos || sign == 0 || sign + 1 == argument.size()) {
    throw Error(quoted(argument) + " is not ISA=FILE. Say what each file was built for, as in " +
                default_isas(arch).back().name + "=build/file.");
  }
  Input input{parse_isa(argument.substr(0, sign)), argument.substr(sign + 1)};
  if (input.isa.arch != arch) {
    throw Error("this isapack packs for " + levels_of(arch).front().name + ", not for " +
                input.isa.name + ". Use the isapack of that architecture.");
  }
  return input;
}

}  // namespace

std::vector<Input> parse_inputs(const std::vector<std::string>& arguments, Arch arch) {
  std::vector<Input> inputs;
  FeatureSet common = all_features;
  for (const std::string& argument : arguments) {
    Input input = parse_input(argument, arch);
    const auto place = std::find_if(inputs.begin(), inputs.end(), [&](const Input& other) {
      return includes(other.isa.features, input.isa.features);
    });
    if (place != inputs.end() && place->isa == input.isa) {
      throw Error(input.isa.name + " is given twice, for " + quoted(place->path) + " and " +
                  quoted(input.path) + ". Give one file for each ISA.");
    }
    common &= input.isa.features;
    inputs.insert(place, std::move(input));
  }
  if (!inputs.empty() && inputs.front().isa.features != common) {
    throw Error("there is no baseline: no ISA given is part of all the others. Add a build for " +
                isa_with(arch, common).name + ".");
  }
  return inputs;
}

std::vector<Isa> isas_of(const std::vector<Input>& inputs) {
  std::vector<Isa> isas;
  isas.reserve(inputs.size());
  for (const Input& input : inputs) isas.push_back(input.isa);
  return isas;
}

void check_paths(const std::vector<Input>& inputs, const fs::path& output) {
  for (const Input& input : inputs) {
    std::error_code failure;
    if (!fs::is_regular_file(input.path, failure)) {
      throw Error("cannot read " + quoted(input.path) + ": " +
                  (failure ? failure.message() : "it is not a regular file") + ".");
    }
    if (fs::equivalent(input.path, output, failure)) {
      throw Error("the output would replace the input " + quoted(input.path) +
                  ". Give another place with -o.");
    }
  }
}

}  // namespace isakit
