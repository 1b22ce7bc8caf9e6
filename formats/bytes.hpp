// Bounds-checked access to little-endian file contents, held as a string_view of bytes.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "support/error.hpp"

namespace isakit {

/// The contents are truncated or contradict themselves. The text lacks the file's name.
class FormatError : public Error {
 public:
  using Error::Error;
};

inline std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    throw FormatError("it is truncated or damaged: a part of it lies beyond its end");
  }
  return bytes.substr(offset, size);
}

template <class Value>
Value load(std::string_view bytes, std::uint64_t offset) {
  static_assert(std::is_trivially_copyable_v<Value>);
  Value value;
  std::memcpy(&value, slice(bytes, offset, sizeof value).data(), sizeof value);
  return value;
}

/// The NUL-terminated text at `offset`.
inline std::string_view load_text(std::string_view bytes, std::uint64_t offset) {
  const std::size_t end = bytes.find('\0', offset);
  if (end == std::string_view::npos) throw FormatError("it is damaged: a name has no end");
  return bytes.substr(offset, end - offset);
}

template <class Value>
void store(std::string& bytes, std::uint64_t offset, const Value& value) {
  static_assert(std::is_trivially_copyable_v<Value>);
  slice(bytes, offset, sizeof value);
  std::memcpy(&bytes[offset], &value, sizeof value);
}

template <class Value>
void append(std::string& bytes, const Value& value) {
  bytes.resize(bytes.size() + sizeof value);
  store(bytes, bytes.size() - sizeof value, value);
}

/// The values, laid end to end.
template <class... Values>
std::string bytes_of(const Values&... values) {
  std::string bytes;
  (append(bytes, values), ...);
  return bytes;
}

constexpr std::uint64_t align_up(std::uint64_t value, std::uint64_t alignment) {
  return alignment > 1 ? (value + alignment - 1) / alignment * alignment : value;
}

}  // namespace isakit
