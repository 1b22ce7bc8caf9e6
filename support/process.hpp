// Other programs, the environment and signals: all that the tools need from the host's system.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "support/words.hpp"

namespace isakit {

struct Outcome {
  int status = 0;      ///< 128 + the signal's number if one ended the program
  std::string output;  ///< both streams
};

/// Thrown once a signal asks isacc to stop, so that destructors remove what is half done.
struct Interrupted {
  int signal = 0;
};

/// Its standard input is `input`, or empty. Throws Error if the program cannot be started.
Outcome run_captured(const Words& command, const std::filesystem::path& input = {});

/// With the tool's own streams, but for a standard input of `input`, if that is given.
int run_attached(const Words& command, const std::filesystem::path& input = {});

/// Programs that run side by side, each as by run_captured(). On Windows they run one at a time.
class Children {
 public:
  /// An environment that is not empty replaces the tool's own, except on Windows.
  explicit Children(Words environment = {}) : environment_(std::move(environment)) {}
  ~Children();  ///< ends those that still run
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;

  /// How many have been started, and not yet given by next().
  std::size_t count() const { return running_.size(); }

  void start(std::size_t id, const Words& command, const std::filesystem::path& input);

  /// One that has ended, with its id; nothing if none ends soon.
  std::optional<std::pair<std::size_t, Outcome>> next();

 private:
  struct Running {
    std::size_t id = 0;
    int process = 0, pipe = -1;
    Outcome outcome;
  };
  Words environment_;
  std::vector<Running> running_;
};

/// The file of the program that is running.
std::filesystem::path own_program();

/// The program of the process that started this one; empty where that cannot be told.
std::filesystem::path parent_program();

std::optional<std::filesystem::path> find_program(const std::string& name);

/// The path in an environment variable; empty if it is not set.
std::filesystem::path path_in_variable(const std::string& name);

/// Text that the compiler wrote. On Windows, an older one writes in the local code page.
std::string as_utf8(std::string text);

/// For the programs that are started from here on.
void set_variable(const std::string& name, const std::string& value);

/// The program's name and its arguments, in UTF-8. From here on, signals throw Interrupted from the
/// functions above.
Words start_process(int count, char** arguments);

void throw_if_interrupted();

/// Ends isacc as the signal would have.
[[noreturn]] void end_by(Interrupted interruption);

enum class Stream : std::uint8_t { output = 1, errors = 2 };

/// On Windows, only one that sets TERM, since others may show control sequences as text.
bool is_terminal(Stream stream);

/// "/dev/null", or the host's name for it.
extern const char* const null_device;

// Not on Windows.

/// What a command prints on both streams; empty if it cannot be run. It gets no locale, so that its
/// output can be parsed, and no variable that was meant for another program.
std::string output_of(const Words& command);

/// The file that execvp() would run. Failing that, sets `reason` to the errno value with which
/// execvp() would fail.
std::optional<std::filesystem::path> find_program(const std::string& name, int& reason);

/// For exec: pointers into `words`, and a null one.
std::vector<char*> argument_vector(const Words& words);

}  // namespace isakit
