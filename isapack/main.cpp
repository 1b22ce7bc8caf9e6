#include <cstdio>
#include <exception>

#include "isapack/commands.hpp"

int main(int argc, char** argv) {
  try {
    std::visit([](const auto& command) { isakit::perform(command); },
               isakit::parse_command_line({argv + 1, argv + argc}));
    if (std::fflush(stdout) != 0) throw isakit::Error("cannot write to standard output.");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "isapack: %s\n", error.what());
    const bool refused = dynamic_cast<const isakit::Refusal*>(&error) != nullptr;
    return refused ? isakit::exit_refused : isakit::exit_wrong_call;
  }
}
