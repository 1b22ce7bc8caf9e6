#include "dispatch/lto/link.hpp"

#include <algorithm>
#include <map>

#include "dispatch/cli/dependencies.hpp"
#include "dispatch/compilers/flags.hpp"
#include "dispatch/lto/optimise.hpp"
#include "formats/bytes.hpp"
#include "formats/elf/file.hpp"
#include "formats/elf/static_library.hpp"
#include "support/files.hpp"
#include "support/glob.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

bool is_stream(const Argument& argument) {
  std::error_code ignored;
  return argument.kind != Argument::option &&
         (argument.text() == "-" || fs::is_other(fs::u8path(argument.text()), ignored));
}

bool may_name_a_library(const Argument& argument, std::string_view contents) {
  if (argument.kind == Argument::option)
    return matches_any({"-l*", "-Wl,*.a*", "-Wl,*.so*", "-Wl,-l*", "-Wl,*,-l*", "-Xlinker"},
                       argument.text());
  return !gives_an_output(argument) && !is_elf(contents) && !starts_with(contents, "BC");
}

// One that isacc cannot read is the linker's to judge.
std::vector<std::string> members_of(std::string_view library, const fs::path& file) {
  try {
    return read_members(library, file);
  } catch (const Error&) {
    return {};
  }
}

class LtoLinker {
 public:
  LtoLinker(const Options& options, const Command& command)
      : options_(options),
        command_(command),
        inherited_(command.options()),
        items_(flatten(inherited_) + linker_items(inherited_)),
        cache_(options.work_dir) {
    remove_isa_options(inherited_);
  }

  // The command with one object for each set; empty if there is nothing to optimise.
  Words optimise() {
    if (has_item({"-fno-lto"}) && !uses_lto(inherited_)) return {};
    find_units();
    if (units_.size() < 2) return {};
    if (has_item({"-r", "--relocatable"})) throw Error("the link is a partial one");
    if (has_item({"muldefs", "-zmuldefs", "*-allow-multiple-definition"}))
      throw Error("the link allows multiple definitions");
    if (std::any_of(arguments_.begin(), arguments_.end(), is_stream))
      throw Error("an input can be read only once");
    const std::unique_ptr<Compiler> compiler =
        identify_compiler(options_.compiler, inherited_, cache_);
    leave_out_unfit_units(*compiler);

    std::map<std::string, std::vector<const Input*>> sets;
    for (const Input& each : units_)
      sets[each.unit.set.id + each.unit.listed_set.id + std::to_string(each.libraries_before)]
          .push_back(&each);
    const LtoLink link{options_, *compiler, cache_, inherited_,
                       has_item({"-shared", "--shared", "-Bshareable"})};
    std::vector<std::vector<Argument>> replaced;
    replaced.reserve(arguments_.size());
    for (const Argument& argument : arguments_) replaced.push_back({argument});
    for (const auto& [id, inputs] : sets) {
      if (inputs.size() < 2) continue;
      std::vector<const LtoUnit*> units;
      for (const Input* input : inputs) {
        units.push_back(&input->unit);
        if (!input->is_member) replaced[input->position].clear();
      }
      std::vector<Argument>& first = replaced[inputs.front()->position];
      first.insert(first.begin(),
                   store(optimise_together(link, units), "set-" + inputs.front()->unit.set.id));
      is_changed_ = true;
    }
    std::vector<Argument> arguments;
    for (const auto& list : replaced) arguments.insert(arguments.end(), list.begin(), list.end());
    return is_changed_ ? command_for(arguments, command_.output, *compiler) : Words{};
  }

  // A build system would look for the temporary objects. Each gives way to the files that it is
  // from.
  void mend_dependency_file() const {
    const auto option = std::find(items_.rbegin(), items_.rend(), "--dependency-file");
    if (option == items_.rend() || option == items_.rbegin() || !folder_) return;
    const fs::path file = fs::u8path(*std::prev(option));
    const std::string rules = read_file(file);
    Words paths;
    for (const Input& each : units_) paths.push_back(each.file.u8string());
    for (const std::string& path : read_prerequisites(rules)) {
      if (!starts_with(path, folder_->path().u8string())) paths.push_back(path);
    }
    replace_file(file, write_rule({rules.substr(0, rules.find(':'))}, paths, true));
  }

  void give_note(const std::string& subject, const std::string& reason) {
    cache_.note_once(subject + " linked without link-time optimisation (LTO): " + reason + ".");
  }

 private:
  struct Input {
    LtoUnit unit;
    fs::path file;
    std::size_t position = 0;  // among the arguments
    bool is_member = false;    // of a library, which stays on the line
    // No code moves past a library, which could then supply what a later one was to.
    std::size_t libraries_before = 0;
  };

  bool has_item(const Words& globs) const {
    return std::any_of(items_.begin(), items_.end(),
                       [&](const std::string& item) { return matches_any(globs, item); });
  }

  fs::path scratch(const std::string& name) {
    if (!folder_) folder_.emplace("isacc-");
    return folder_->path() / (std::to_string(++files_) + "-" + name);
  }

  Argument store(std::string_view object, const std::string& name) {
    const fs::path file = scratch(name + ".o");
    write_file(file, object);
    return {Argument::other_input, {file.u8string()}, {}};
  }

  Words command_for(const std::vector<Argument>& arguments, const std::string& output,
                    const Compiler& compiler) {
    const fs::path file = scratch("link");
    write_file(file, join_response(to_words(arguments) + command_.dependencies.words));
    return options_.compiler + compiler.unused_option_flags() + Words{"@" + file.u8string()} +
           (output.empty() ? Words{} : Words{"-o", output});
  }

  // For -lNAME, the static library that the linker may take. Empty if it is none of the project's.
  fs::path file_of(const Argument& argument) const {
    if (argument.kind != Argument::option)
      return gives_an_output(argument) || contains(argument.text(), ".so.") ||
                     ends_with(argument.text(), ".so")
                 ? fs::path()
                 : fs::u8path(argument.text());
    if (!starts_with(argument.text(), "-l")) return {};
    const std::string name = join(argument.words, "").substr(2);
    for (const Words& option : inherited_) {
      if (!starts_with(option.front(), "-L")) continue;
      fs::path file = fs::u8path(join(option, "").substr(2)) /
                      fs::u8path(starts_with(name, ":") ? name.substr(1) : "lib" + name + ".a");
      std::error_code ignored;
      if (fs::is_regular_file(file, ignored)) return file;
    }
    return {};
  }

  std::optional<LtoUnit> unit_in(std::string_view bytes, const fs::path& file) {
    try {
      return read_unit(bytes);
    } catch (const FormatError& error) {
      give_note("code from " + quoted(file.u8string()) + " is", error.what());
      return std::nullopt;
    }
  }

  void add_library(const Argument& argument, const fs::path& file,
                   const std::vector<std::string>& members, bool is_whole) {
    std::vector<Input> found;
    for (std::size_t at = 0; at < members.size(); ++at) {
      if (std::optional<LtoUnit> unit = unit_in(members[at], file))
        found.push_back({std::move(*unit), file, arguments_.size() + (is_whole ? at : 0), !is_whole,
                         libraries_});
    }
    fs::path shared = file;
    std::error_code ignored;
    const bool may_be_shared =
        argument.kind == Argument::option && fs::exists(shared.replace_extension(".so"), ignored);
    // Under --exclude-libs, its symbols must still count as a library's.
    if ((is_whole && may_be_shared) || has_item({"*-exclude-libs*"})) found.clear();
    if (found.empty() || !is_whole) {
      arguments_.push_back(argument);
      ++libraries_;
    } else {
      for (const std::string& member : members) arguments_.push_back(store(member, "member"));
    }
    units_.insert(units_.end(), std::make_move_iterator(found.begin()),
                  std::make_move_iterator(found.end()));
  }

  void find_units() {
    bool is_whole = false;
    for (const Argument& argument : command_.arguments) {
      for (const std::string& item : linker_items({argument.words})) {
        if (ends_with(item, "-whole-archive")) is_whole = !ends_with(item, "-no-whole-archive");
        is_whole &= item != "--pop-state";
      }
      const fs::path file = file_of(argument);
      std::error_code ignored;
      const std::string bytes = fs::is_regular_file(file, ignored) ? read_file(file) : "";
      if (is_static_library(bytes)) {
        add_library(argument, file, members_of(bytes, file), is_whole);
        continue;
      }
      if (std::optional<LtoUnit> unit = unit_in(bytes, file))
        units_.push_back({std::move(*unit), file, arguments_.size(), false, libraries_});
      if (may_name_a_library(argument, bytes)) ++libraries_;
      arguments_.push_back(argument);
    }
  }

  // Only the linker knows which members it takes, so it is asked: by a link without LTO.
  NameSet members_in_use(const Compiler& compiler) {
    if (std::none_of(units_.begin(), units_.end(),
                     [](const Input& each) { return each.is_member; }))
      return {};
    const fs::path trial = scratch("trial");
    const Outcome outcome = run_captured(command_for(arguments_, trial.u8string(), compiler));
    if (outcome.status != 0) throw Error("a trial link said " + first_error(outcome.output));
    return units_linked_into(read_file(trial));
  }

  void leave_out_unfit_units(const Compiler& compiler) {
    NameSet in_use = members_in_use(compiler), seen;
    for (const Input& each : units_) {
      // It is not known which of two listings gave a member.
      if (!each.is_member || !seen.insert(each.unit.id).second) in_use.erase(each.unit.id);
    }
    const NameSet redirected = redirected_names(inherited_);
    const auto is_unfit = [&](const Input& input) {
      const LtoUnit& unit = input.unit;
      if (input.is_member && in_use.erase(unit.id) == 0) return true;
      if (unit.compiler != compiler.target().version) {
        give_note("objects of another compiler are", "they are from " + quoted(unit.compiler));
        return true;
      }
      // Within one object, the linker would no longer see the calls.
      return std::any_of(redirected.begin(), redirected.end(),
                         [&](const std::string& name) { return unit.defined.count(name) != 0; });
    };
    units_.erase(std::remove_if(units_.begin(), units_.end(), is_unfit), units_.end());
  }

  const Options& options_;
  const Command& command_;
  std::vector<Words> inherited_;
  Words items_;
  Cache cache_;
  std::vector<Argument> arguments_;  // the command's, with whole libraries taken apart
  std::vector<Input> units_;
  std::optional<TemporaryFolder> folder_;
  std::size_t files_ = 0, libraries_ = 0;
  bool is_changed_ = false;
};

}  // namespace

int link_with_lto(const Options& options, const Command& command, const Words& plain) {
  LtoLinker linker(options, command);
  std::string obstacle;
  try {
    const Words optimised = linker.optimise();
    if (!optimised.empty()) {
      const Outcome outcome = run_captured(optimised);
      if (outcome.status != 0) throw Error("the linker said " + first_error(outcome.output));
      linker.mend_dependency_file();
      say(outcome.output);
      return 0;
    }
  } catch (const Error& error) {
    obstacle = error.what();
  }
  // If the fault is the program's, this link names it in the user's own terms.
  const int status = run_attached(plain);
  if (status == 0 && !obstacle.empty()) {
    obstacle.erase(obstacle.find_last_not_of('.') + 1);
    linker.give_note("the dispatched sources are", obstacle);
  }
  return status;
}

}  // namespace isakit
