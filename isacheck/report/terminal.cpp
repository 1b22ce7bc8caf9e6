#include "isacheck/report/terminal.hpp"

#include <fmt/format.h>

#include "support/terminal.hpp"
#include "support/text.hpp"

namespace isakit {

std::string Style::bold(std::string_view text) const {
  return colour ? coloured(text, Colour::bold) : std::string(text);
}

std::string Style::tinted(Verdict verdict, std::string_view text) const {
  const bool is_open = verdict < Verdict::clean || verdict == Verdict::review;
  const Colour tint = fails(verdict) ? Colour::red : is_open ? Colour::yellow : Colour::green;
  return colour ? coloured(text, tint) : std::string(text);
}

ProgressLine::ProgressLine() {
  if (is_capable_terminal(Stream::errors))
    painter_ = std::thread([this] { draw_until_finished(); });
}

void ProgressLine::show(const std::string& path) {
  const std::lock_guard lock(mutex_);
  path_ = path;
  ++count_;
}

void ProgressLine::finish() {
  {
    const std::lock_guard lock(mutex_);
    is_finished_ = true;
  }
  finishing_.notify_all();
  if (painter_.joinable()) painter_.join();
}

void ProgressLine::draw_until_finished() {
  constexpr auto pause = std::chrono::milliseconds(500);
  constexpr std::string_view erase_line = "\r\33[K";
  constexpr std::size_t longest_name = 44;  // so that the line does not wrap
  std::unique_lock lock(mutex_);
  int ticks = 0;
  while (!finishing_.wait_for(lock, pause, [&] { return is_finished_; })) {
    const std::string name = printable(path_.substr(path_.rfind('/') + 1).substr(0, longest_name));
    fmt::print(stderr, "{}isacheck: {} s, file {}: {}", erase_line, ++ticks / 2, count_, name);
  }
  if (ticks != 0) fmt::print(stderr, "{}", erase_line);
}

}  // namespace isakit
