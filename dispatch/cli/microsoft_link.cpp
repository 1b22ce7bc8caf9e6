#include "dispatch/cli/microsoft_link.hpp"

#include "dispatch/cli/dialect.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace isakit {

namespace fs = std::filesystem;

fs::path output_of_microsoft_link(const Words& command) {
  const std::string name = lower_case(fs::u8path(command.front()).stem().u8string());
  if (name != "link" && !starts_with(name, "lld-link") &&
      !(command.size() > 2 && starts_with(command[2], "vs_link_")))
    return {};
  fs::path output, first_object;
  bool is_library = false;
  for (const std::string& word : cl_dialect().expand(command)) {
    const std::string lower = lower_case(word);
    if (matches_glob("[-/]out:*", lower)) output = fs::u8path(word.substr(5));
    is_library |= matches_glob("[-/]dll", lower);
    if (first_object.empty() && matches_any({"*.obj", "*.o"}, lower))
      first_object = fs::u8path(word).filename();
  }
  if (!output.empty() || first_object.empty()) return output;
  return first_object.replace_extension(is_library ? ".dll" : ".exe");
}

}  // namespace isakit
