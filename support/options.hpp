// Reading a command line with CLI11. It is only a header, since isacc does without that library.
#pragma once

#include <CLI/CLI.hpp>
#include <optional>

#include "support/error.hpp"
#include "support/text.hpp"
#include "support/words.hpp"

namespace isakit {

/// Fills in the values bound to `app`, or gives the text that --help or --version asks for. Throws
/// Error for a wrong call.
inline std::optional<std::string> parse_options(CLI::App& app, const Words& arguments) {
  try {
    app.parse(Words(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    return app.help();
  } catch (const CLI::CallForVersion&) {
    return app.version() + "\n";
  } catch (const CLI::ParseError& error) {
    std::string command = app.get_name();
    for (const CLI::App* chosen : app.get_subcommands()) command += " " + chosen->get_name();
    throw Error(printable(error.what()) + ". See `" + command + " --help`.");
  }
  return std::nullopt;
}

}  // namespace isakit
