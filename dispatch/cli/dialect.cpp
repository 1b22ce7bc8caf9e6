#include "dispatch/cli/dialect.hpp"

#include <algorithm>

#include "dispatch/cli/dependencies.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

Words unchanged(const Words& arguments) { return arguments; }

Words rule_flags(const fs::path& rules) {
  return {"-MD", "-MF", rules.u8string(), "-MT", "object"};
}

Words read_rule(const std::string& /*source*/, const fs::path& rules, std::string& /*output*/) {
  std::error_code ignored;
  return fs::is_regular_file(rules, ignored) ? read_prerequisites(as_utf8(read_file(rules)))
                                             : Words{};
}

}  // namespace

const Dialect& gcc_dialect() {
  static const Dialect dialect{unchanged, expand_responses, parse_command,
                               unchanged, rule_flags,       read_rule};
  return dialect;
}

const Dialect& dialect_of(const std::string& compiler, const Words& arguments) {
  const bool is_cl = is_named_as_cl(compiler) ||
                     std::count(arguments.begin(), arguments.end(), "--driver-mode=cl") != 0;
  return is_cl ? cl_dialect() : gcc_dialect();
}

}  // namespace isakit
