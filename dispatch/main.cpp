#include <cstdio>

#include "dispatch/cli/feature_list.hpp"
#include "dispatch/cli/masquerade.hpp"
#include "dispatch/cli/run_as.hpp"
#include "dispatch/compilers/compiler.hpp"
#include "dispatch/launcher.hpp"
#include "support/process.hpp"
#include "support/terminal.hpp"

namespace isakit {
namespace {

std::string answer(const Options& options) {
  if (options.action == Options::help) return usage();
  if (options.action == Options::version) return "isacc " ISAKIT_VERSION "\n";
  if (options.action == Options::list_features) return feature_list();
  std::string names;
  for (const Isa& isa : options.isas) names += isa.name + "\n";
  return names;
}

int run(Words words) {
  const bool is_link = !words.empty() && is_named_as_compiler(words.front());
  const std::filesystem::path own_name =
      is_link ? std::filesystem::u8path(words.front()).filename() : std::filesystem::path();
  if (!words.empty()) words.erase(words.begin());
  if (is_link) words.insert(words.begin(), own_name.u8string());
  Options options = parse_options(words);
  options.is_link = is_link;
  if (options.action == Options::compile) {
    options.compiler.front() = real_compiler(options.compiler.front());
    return launch(options);
  }
  if (options.action == Options::run_as) return run_as(options.run_isa, options.arguments);
  return std::fputs(answer(options).c_str(), stdout) < 0 ? 1 : 0;
}

}  // namespace
}  // namespace isakit

int main(int count, char** arguments) {
  try {
    return isakit::run(isakit::start_process(count, arguments));
  } catch (const isakit::Interrupted& interruption) {
    isakit::end_by(interruption);
  } catch (const isakit::RejectedFlags& rejection) {
    isakit::say(rejection.what());
    return 1;
  } catch (const std::exception& error) {
    isakit::say(std::string("isacc: ") + error.what() + "\n");
    return dynamic_cast<const isakit::UsageError*>(&error) != nullptr ? 2 : 1;
  }
}
