#include "dispatch/cli/dependencies.hpp"

#include "support/text.hpp"

namespace isakit {
namespace {

// A path can hold a colon too, as C:/build does.
std::size_t end_of_targets(std::string_view rules) {
  for (std::size_t at = 0; at + 1 < rules.size(); ++at) {
    if (rules[at] == ':' && contains(" \t\r\n", rules.substr(at + 1, 1))) return at + 1;
  }
  return rules.size();
}

}  // namespace

std::string escape_for_make(std::string_view path) {
  std::string escaped;
  for (const char letter : path) {
    if (letter == ' ' || letter == '\t' || letter == '#') escaped += '\\';
    if (letter == '$') escaped += '$';
    escaped += letter;
  }
  return escaped;
}

Words read_prerequisites(std::string_view rules) {
  Words paths(1);
  for (std::size_t at = end_of_targets(rules); at < rules.size() && rules[at] != '\n'; ++at) {
    const std::string_view pair = rules.substr(at, 2);
    if (pair == "\\ " || pair == "\\\t" || pair == "\\#" || pair == "$$") {
      paths.back() += rules[++at];
    } else if (pair == "\\\n" || pair == "\\\r" || pair[0] == ' ' || pair[0] == '\r') {
      if (pair[0] == '\\') at = std::min(rules.find('\n', at), rules.size());
      if (!paths.back().empty()) paths.emplace_back();
    } else {
      paths.back() += rules[at];
    }
  }
  if (paths.back().empty()) paths.pop_back();
  return paths;
}

std::string write_rule(const Words& targets, const Words& prerequisites, bool phony_targets) {
  std::string text = join(targets, " ") + ":";
  for (std::size_t at = 0; at < prerequisites.size(); ++at) {
    text += (at == 0 ? " " : " \\\n ") + escape_for_make(prerequisites[at]);
  }
  text += "\n";
  for (std::size_t at = 1; phony_targets && at < prerequisites.size(); ++at) {
    text += escape_for_make(prerequisites[at]) + ":\n";
  }
  return text;
}

}  // namespace isakit
