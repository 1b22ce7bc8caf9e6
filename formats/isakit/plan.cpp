#include "formats/isakit/plan.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr std::string_view heading = "isakit-plan", version = "1";
constexpr std::size_t largest_plan = 4 << 20;

// It starts a line where two plans were joined.
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

bool is_name_letter(char letter) {
  const char lower = lower_case(letter);
  return (lower >= 'a' && lower <= 'z') || (letter >= '0' && letter <= '9') ||
         contains("_:~$", {&letter, 1}) || static_cast<unsigned char>(letter) >= 0x80;
}

// Up to the parameters, without what is in brackets. What is left of a result's type ends in a
// blank.
std::string without_brackets(std::string_view readable) {
  std::string name;
  int depth = 0;
  for (std::size_t at = 0; at < readable.size(); ++at) {
    const char letter = readable[at];
    const bool follows_a_name = !name.empty() && name.back() != ':' && name.back() != ' ';
    if (depth == 0 && !is_name_letter(letter) &&
        (ends_with(" " + name, " operator") || ends_with(name, ":operator")))
      break;
    if (depth == 0 && letter == '(' && follows_a_name) break;
    if (contains("<([{", {&letter, 1})) ++depth;
    if (depth == 0) name += letter;
    const bool is_arrow = letter == '>' && at != 0 && readable[at - 1] == '-';
    if (depth != 0 && contains(">)]}", {&letter, 1}) && !is_arrow) --depth;
  }
  return name;
}

std::vector<std::string_view> words_in(std::string_view text) {
  std::vector<std::string_view> words;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
    end = std::min(text.find_first_of(" \t,", at), text.size());
    if (end != at) words.push_back(text.substr(at, end - at));
  }
  return words;
}

std::string excerpt(std::string_view line) {
  constexpr std::size_t longest = 60;
  return quoted(line.substr(0, longest)) + (line.size() > longest ? "..." : "");
}

class Parser {
 public:
  void read(std::string_view line) {
    if (line.empty() || line.front() == '#') return;
    if (line.front() == '[' && has_heading_) return read_source(line);
    line = trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
    const std::vector<std::string_view> words = words_in(line);
    if (words.size() == 2 && words.front() == heading) return read_heading(words.back());
    if (!has_heading_)
      throw Error("a plan starts with 'isakit-plan 1', and this is " + excerpt(line) + ".");
    read_function(line);
  }

  DispatchPlan plan;

 private:
  // It may come again, so that the plans of two workloads can be joined with cat.
  void read_heading(std::string_view number) {
    if (number != version)
      throw Error("this isakit reads plans of version 1, not " + excerpt(number) + ".");
    has_heading_ = true;
    functions_ = nullptr;
  }

  void read_source(std::string_view line) {
    if (line.back() != ']') line = trim(line.substr(0, line.rfind(" #")));
    const std::string_view name = trim(line.substr(1, line.size() - 2));
    if (line.back() != ']' || name.empty())
      throw Error(excerpt(line) + " is not a source's name in brackets, as in [blur.cpp].");
    functions_ = &plan.sources[std::string(name)];
  }

  void read_function(std::string_view line) {
    const std::size_t colon = line.rfind(':');
    const std::string_view name = trim(line.substr(0, colon));
    const bool is_name =
        name == DispatchPlan::any || (!name.empty() && name.back() != ':' &&
                                      std::all_of(name.begin(), name.end(), is_name_letter));
    if (colon == line.npos || !is_name)
      throw Error(excerpt(line) +
                  " is not a function and its ISAs, as in 'image::blur: x86-64-v3'.");
    if (functions_ == nullptr)
      throw Error(excerpt(name) + " has no source above it, such as [blur.cpp].");
    const std::vector<std::string_view> isas = words_in(line.substr(colon + 1));
    if (isas.empty()) throw Error(excerpt(name) + " has no ISA after it, such as x86-64-v3.");
    for (const std::string_view word : isas) {
      const bool is_measured = !ends_with(word, "?");
      (*functions_)[std::string(name)].push_back(
          {parse_isa_or_cpu(word.substr(0, word.size() - (is_measured ? 0 : 1))), is_measured});
    }
  }

  DispatchPlan::Functions* functions_ = nullptr;
  bool has_heading_ = false;
};

}  // namespace

std::string name_in_plan(std::string_view symbol) {
  const std::string_view whole = symbol.substr(0, symbol.find('.', 1));
  std::string name = without_brackets(demangle(whole));
  name.erase(0, name.rfind(' ') + 1);
  // An unnamed namespace or a closure's type has left its colons behind.
  for (std::size_t at = 0; (at = name.find("::::")) != name.npos;) name.erase(at, 2);
  name.erase(0, name.find_first_not_of(':'));
  name.erase(name.find_last_not_of(':') + 1);
  name = printable(name.empty() ? whole : name);
  std::replace_if(name.begin(), name.end(), [](char each) { return !is_name_letter(each); }, '_');
  if (starts_with(name, byte_order_mark)) name.insert(0, 1, '_');
  return name.empty() || name.back() == ':' ? name + '_' : name;
}

DispatchPlan parse_plan(std::string_view bytes) {
  const std::string text = without_byte_order_mark(bytes);
  Parser parser;
  std::size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    try {
      parser.read(
          trim(line.substr(starts_with(line, byte_order_mark) ? byte_order_mark.size() : 0)));
    } catch (const Error& error) {
      throw Error("line " + std::to_string(number) + ": " + error.what());
    }
  }
  return std::move(parser.plan);
}

DispatchPlan read_plan(const std::filesystem::path& path) {
  const std::string title = "the plan " + quoted(path.u8string());
  std::error_code failure;
  const std::uintmax_t size = std::filesystem::file_size(path, failure);
  if (failure) {
    throw Error("cannot read " + title + ": " + failure.message() +
                ". Give its full path, or write one with `isacheck tune -o`.");
  }
  if (size > largest_plan) throw Error(title + " is over 4 MiB, so it is none. Check the path.");
  const std::string bytes = read_file(path);
  try {
    return parse_plan(bytes);
  } catch (const Error& error) {
    throw Error(title + " is refused at " + error.what() +
                " Mend that line, or write the plan again with `isacheck tune`.");
  }
}

std::string write_plan(const DispatchPlan& plan) {
  std::string text = std::string(heading) + " " + std::string(version) +
                     "\n# The functions that gain, by source, and at which ISAs. ? marks an "
                     "unmeasured ISA.\n";
  for (const auto& [source, functions] : plan.sources) {
    text += "\n[" + source + "]\n";
    for (const auto& [name, isas] : functions) {
      text += name + ":";
      for (const PlannedIsa& each : isas)
        text += " " + each.isa.name + (each.is_measured ? "" : "?");
      text += "\n";
    }
  }
  return text;
}

}  // namespace isakit
