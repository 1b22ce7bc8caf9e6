// Phrases that several reports share.
#pragma once

#include "analysis/verdicts.hpp"
#include "isacheck/cpu/cpu.hpp"

namespace isakit {

/// `text` in lines of at most 100 columns, where words allow.
std::string wrapped(std::string_view text, std::size_t indent);

/// A symbol's name, printable and cut to a line.
std::string short_name(std::string_view name);

/// "812 B", "49 KB"
std::string size_text(std::uint64_t bytes);

/// "x86-64-v3 (Intel Haswell, AMD Excavator)"
std::string with_example(const Isa& isa);

/// What the CPU's owner can do about a file that fails; empty for any other.
std::string advice_for_user(const FileReport& file, const Cpu& cpu);

}  // namespace isakit
