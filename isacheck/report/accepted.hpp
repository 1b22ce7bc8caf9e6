// `--accept FILE`: the findings for review that a maintainer has looked at.
#pragma once

#include "analysis/verdicts.hpp"

namespace isakit {

class AcceptList {
 public:
  AcceptList() = default;
  /// Throws Error if the file cannot be read.
  explicit AcceptList(const std::string& path);

  /// Takes the doubts that it lists out of the reports, and marks those that have none left.
  void apply(std::vector<FileReport>& files);

  /// Its lines that have matched nothing.
  Words unused() const;

 private:
  struct Line {
    std::string text;
    std::string file, function;  ///< globs
    bool is_used = false;
  };

  bool accepts(const Doubt& doubt);

  std::vector<Line> lines_;
};

/// The lines that would accept the doubts that a file for review has left, sorted.
Words lines_to_accept(const FileReport& file);

/// Whether --strict fails for any of them.
bool needs_review(const std::vector<FileReport>& files);

}  // namespace isakit
