#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#include <windows.h>
// It needs windows.h first.
#include <fcntl.h>
#include <io.h>
#include <shellapi.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

struct CloseIt {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, CloseIt>;

struct Streams {
  HANDLE input, output, errors;
};

std::atomic<bool> is_interrupted = false;

// The compiler shares the console, so it is told too.
BOOL WINAPI note_interruption(DWORD event) {
  if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) return FALSE;
  is_interrupted = true;
  return TRUE;
}

std::wstring wide(const std::string& text, UINT code_page = CP_UTF8) {
  const auto size = static_cast<int>(text.size());
  std::wstring result(text.size(), L'\0');
  result.resize(MultiByteToWideChar(code_page, 0, text.data(), size, result.data(), size));
  return result;
}

std::string narrow(std::wstring_view text) {
  const auto size = static_cast<int>(text.size());
  std::string result(3 * text.size(), '\0');
  result.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), size, result.data(), 3 * size, nullptr,
                                    nullptr));
  return result;
}

[[noreturn]] void cannot_run(const Words& command, DWORD failure) {
  const std::string reason = std::system_category().message(static_cast<int>(failure));
  throw Error("cannot run " + quoted(command.front()) + ": " +
              reason.substr(0, reason.find_last_not_of(". \r\n") + 1) +
              ". Install it, or give its full path.");
}

// Windows has no process groups. This ends the compiler when isacc is ended.
HANDLE own_job() {
  static const HANDLE job = [] {
    const HANDLE made = CreateJobObjectW(nullptr, nullptr);
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    // A compiler cache's server, which a launcher starts, must outlive isacc.
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK;
    SetInformationJobObject(made, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    return made;
  }();
  return job;
}

Handle open_for_child(const Words& command, const fs::path& input) {
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  const HANDLE file = CreateFileW(input.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                  &inherited, OPEN_EXISTING, 0, nullptr);
  if (file == INVALID_HANDLE_VALUE) cannot_run(command, GetLastError());
  return Handle(file);
}

class Child {
 public:
  Child(const Words& command, const Streams& streams) {
    constexpr std::size_t longest_line = 32000;
    const std::optional<fs::path> program = find_program(command.front());
    if (!program) cannot_run(command, ERROR_FILE_NOT_FOUND);
    // cmd.exe would read the arguments by other rules, and run what some of them spell.
    const std::string extension = program->extension().u8string();
    if (_stricmp(extension.c_str(), ".bat") == 0 || _stricmp(extension.c_str(), ".cmd") == 0) {
      throw Error("cannot run " + quoted(command.front()) +
                  ": a batch file cannot be given arguments safely. Name the compiler's .exe.");
    }
    Words words = command;
    words.front() = program->u8string();
    if (windows_command_line(words).size() > longest_line) words = with_response_file(words);

    STARTUPINFOW start{};
    start.cb = sizeof start;
    start.dwFlags = STARTF_USESTDHANDLES;
    start.hStdInput = streams.input;
    start.hStdOutput = streams.output;
    start.hStdError = streams.errors;
    PROCESS_INFORMATION made{};
    if (!CreateProcessW(program->c_str(), wide(windows_command_line(words)).data(), nullptr,
                        nullptr, TRUE, 0, nullptr, nullptr, &start, &made)) {
      cannot_run(command, GetLastError());
    }
    CloseHandle(made.hThread);
    process_.reset(made.hProcess);
    AssignProcessToJobObject(own_job(), made.hProcess);
  }

  int wait() {
    DWORD status = 1;
    WaitForSingleObject(process_.get(), INFINITE);
    GetExitCodeProcess(process_.get(), &status);
    throw_if_interrupted();
    // The status of a crash is negative, and would pass for less than success.
    return status > INT_MAX ? 128 + SIGABRT : static_cast<int>(status);
  }

 private:
  // A launcher such as ccache needs the compiler's name, so the file starts at the first option.
  Words with_response_file(Words words) {
    auto first = words.begin() + 1;
    if (!starts_with(*first, "-") && find_program(*first)) ++first;
    const fs::path file = folder_.emplace("isacc-").path() / "arguments";
    const Words rest(first, words.end());
    write_file(file, is_named_as_cl(*(first - 1)) ? "\xef\xbb\xbf" + windows_command_line(rest)
                                                  : join_response(rest));
    words.erase(first, words.end());
    return words + Words{"@" + file.u8string()};
  }

  std::optional<TemporaryFolder> folder_;
  Handle process_;
};

}  // namespace

const char* const null_device = "nul";

Outcome run_captured(const Words& command, const fs::path& input) {
  throw_if_interrupted();
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  HANDLE reading = nullptr, writing = nullptr;
  if (!CreatePipe(&reading, &writing, &inherited, 0)) cannot_run(command, GetLastError());
  const Handle reading_end(reading);
  Handle writing_end(writing);
  SetHandleInformation(reading, HANDLE_FLAG_INHERIT, 0);
  const Handle source = open_for_child(command, input.empty() ? "nul" : input);
  Child child(command, {source.get(), writing, writing});
  writing_end.reset();

  Outcome outcome;
  std::array<char, 16384> block;
  for (DWORD count = 0; ReadFile(reading, block.data(), block.size(), &count, nullptr);) {
    for (const char letter : std::string_view(block.data(), count)) {
      if (letter == '\n' && ends_with(outcome.output, "\r")) outcome.output.pop_back();
      outcome.output += letter;
    }
  }
  outcome.output = as_utf8(std::move(outcome.output));
  outcome.status = child.wait();
  return outcome;
}

int run_attached(const Words& command, const fs::path& input) {
  throw_if_interrupted();
  const Handle source = input.empty() ? nullptr : open_for_child(command, input);
  return Child(command, {source ? source.get() : GetStdHandle(STD_INPUT_HANDLE),
                         GetStdHandle(STD_OUTPUT_HANDLE), GetStdHandle(STD_ERROR_HANDLE)})
      .wait();
}

Children::~Children() = default;

void Children::start(std::size_t id, const Words& command, const fs::path& input) {
  running_.push_back({id, 0, -1, run_captured(command, input)});
}

std::optional<std::pair<std::size_t, Outcome>> Children::next() {
  std::pair ended(running_.front().id, std::move(running_.front().outcome));
  running_.erase(running_.begin());
  return ended;
}

fs::path own_program() {
  std::wstring name(32768, L'\0');
  name.resize(GetModuleFileNameW(nullptr, name.data(), static_cast<DWORD>(name.size())));
  return name;
}

// Unlike Windows' own search, this does not look in the current folder.
std::optional<fs::path> find_program(const std::string& name) {
  const bool has_folder = name.find_first_of("/\\:") != std::string::npos;
  const std::string folders = has_folder ? "" : narrow(path_in_variable("PATH").native());
  for (std::string_view folder : split(folders, ';')) {
    if (folder.size() > 1 && folder.front() == '"') folder = folder.substr(1, folder.size() - 2);
    if (folder.empty() && !has_folder) continue;
    for (const std::string& file : {name + ".exe", name}) {
      std::error_code ignored;
      fs::path candidate = fs::path(wide(std::string(folder))) / wide(file);
      if (fs::is_regular_file(candidate, ignored)) return candidate.make_preferred();
    }
  }
  return std::nullopt;
}

fs::path path_in_variable(const std::string& name) {
  const wchar_t* const value = _wgetenv(wide(name).c_str());
  return value != nullptr ? value : L"";
}

std::string as_utf8(std::string text) {
  return narrow(wide(text)) == text ? std::move(text) : narrow(wide(text, CP_ACP));
}

void set_variable(const std::string& name, const std::string& value) {
  _wputenv_s(wide(name).c_str(), wide(value).c_str());
}

// main()'s own arguments are in the local code page, which cannot hold every path.
Words start_process(int /*count*/, char** /*arguments*/) {
  SetConsoleCtrlHandler(note_interruption, TRUE);
  _setmode(_fileno(stdin), _O_BINARY);
  int count = 0;
  wchar_t** const arguments = CommandLineToArgvW(GetCommandLineW(), &count);
  Words words;
  for (int at = 0; at < count; ++at) words.push_back(narrow(arguments[at]));
  LocalFree(arguments);
  return words;
}

void throw_if_interrupted() {
  if (is_interrupted) throw Interrupted{SIGINT};
}

void end_by(Interrupted /*interruption*/) { ExitProcess(CONTROL_C_EXIT); }

bool is_terminal(Stream stream) {
  DWORD mode = 0;
  const DWORD which = stream == Stream::output ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE;
  return GetConsoleMode(GetStdHandle(which), &mode) != 0 && !path_in_variable("TERM").empty();
}

std::filesystem::path parent_program() { return {}; }

}  // namespace isakit

#endif
