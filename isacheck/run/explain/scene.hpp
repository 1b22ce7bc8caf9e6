// The memory of a stopped process, as files, functions and instructions.
#pragma once

#include <map>
#include <memory>

#include "analysis/decoding.hpp"
#include "isacheck/run/explain/finding.hpp"
#include "isacheck/run/trace/tracee.hpp"
#include "support/mapped_file.hpp"

namespace isakit::run {

class Scene {
 public:
  explicit Scene(Tracee& tracee) : tracee_(tracee), mappings_(mappings_of(tracee.thread())) {}

  Tracee& tracee() const { return tracee_; }
  const std::vector<Mapping>& mappings() const { return mappings_; }

  /// The bytes of an instruction, without any breakpoint.
  std::string code_at(std::uint64_t address);

  /// With `is_return`, the function is that of the call before `address`.
  Frame frame_at(std::uint64_t address, bool is_return);

  /// The registers that signal handlers which are still running will return to, innermost first.
  std::vector<Registers> interrupted_by_signals(const Registers& now);

 private:
  struct File {
    std::unique_ptr<MappedFile> contents;
    std::optional<Image> image;
    bool is_read = false;
  };

  /// Null for anonymous memory, and for a file that cannot be opened.
  File* file_of(const Mapping* mapping);

  Tracee& tracee_;
  std::vector<Mapping> mappings_;
  std::map<std::string, File> files_;
};

/// Never empty. Only the first frame, in a build without libdw.
std::vector<Frame> backtrace(Scene& scene, const Registers& registers);

}  // namespace isakit::run
