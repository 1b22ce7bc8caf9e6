// Colour and progress, which appear only on a terminal.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "analysis/verdicts.hpp"

namespace isakit {

struct Style {
  bool colour = false;

  std::string bold(std::string_view text) const;
  /// `text` in the colour of `verdict`.
  std::string tinted(Verdict verdict, std::string_view text) const;
};

/// One line on standard error that tells how far a long job is, and then goes away.
class ProgressLine {
 public:
  ProgressLine();
  ~ProgressLine() { finish(); }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void show(const std::string& path);
  void finish();

 private:
  void draw_until_finished();

  std::mutex mutex_;
  std::condition_variable finishing_;
  std::string path_;
  std::size_t count_ = 0;
  bool is_finished_ = false;
  std::thread painter_;
};

}  // namespace isakit
