// The part of the C library that libzstd.a and the compiler call.
#include "isapack/launcher/system.hpp"

namespace launcher = isakit::launcher;

namespace {

constexpr std::size_t block_prefix = 16;  // holds the size, and keeps malloc's alignment

using Chunk [[gnu::vector_size(16), gnu::aligned(1), gnu::may_alias]] = char;

// Volatile keeps the compiler from turning the loops below into calls to themselves.
volatile char& byte_at(const void* bytes, std::size_t offset) {
  return *reinterpret_cast<volatile char*>(reinterpret_cast<std::uintptr_t>(bytes) + offset);
}

}  // namespace

extern "C" {

void* memcpy(void* target, const void* source, std::size_t size) {
  std::size_t at = 0;
  for (; at + sizeof(Chunk) <= size; at += sizeof(Chunk)) {
    *reinterpret_cast<volatile Chunk*>(static_cast<char*>(target) + at) =
        *reinterpret_cast<const Chunk*>(static_cast<const char*>(source) + at);
  }
  for (; at < size; ++at) byte_at(target, at) = byte_at(source, at);
  return target;
}

void* memmove(void* target, const void* source, std::size_t size) {
  const auto distance =
      reinterpret_cast<std::uintptr_t>(target) - reinterpret_cast<std::uintptr_t>(source);
  if (distance >= size) return memcpy(target, source, size);
  while (size-- > 0) byte_at(target, size) = byte_at(source, size);
  return target;
}

void* memset(void* target, int byte, std::size_t size) {
  const Chunk chunk = Chunk{} + static_cast<char>(byte);
  std::size_t at = 0;
  for (; at + sizeof(Chunk) <= size; at += sizeof(Chunk)) {
    *reinterpret_cast<volatile Chunk*>(static_cast<char*>(target) + at) = chunk;
  }
  for (; at < size; ++at) byte_at(target, at) = static_cast<char>(byte);
  return target;
}

std::size_t strlen(const char* text) {
  std::size_t length = 0;
  while (byte_at(text, length) != '\0') ++length;
  return length;
}

// Some distributions build libzstd.a with _FORTIFY_SOURCE or a stack protector.
// NOLINTBEGIN(readability-identifier-naming)
void* __memcpy_chk(void* target, const void* source, std::size_t size, std::size_t room) {
  if (size > room) __builtin_trap();
  return memcpy(target, source, size);
}

void* __memmove_chk(void* target, const void* source, std::size_t size, std::size_t room) {
  if (size > room) __builtin_trap();
  return memmove(target, source, size);
}

void* __memset_chk(void* target, int byte, std::size_t size, std::size_t room) {
  if (size > room) __builtin_trap();
  return memset(target, byte, size);
}

void __stack_chk_fail() { launcher::fail("the launcher's stack was overwritten."); }
// NOLINTEND(readability-identifier-naming)

void* malloc(std::size_t size) {
  const launcher::Bytes block = launcher::allocate(block_prefix + size);
  *reinterpret_cast<std::size_t*>(block.data) = block.size;
  return block.data + block_prefix;
}

void* calloc(std::size_t count, std::size_t size) { return malloc(count * size); }

void free(void* memory) {
  if (memory == nullptr) return;
  char* const block = static_cast<char*>(memory) - block_prefix;
  launcher::release({block, *reinterpret_cast<std::size_t*>(block)});
}

}  // extern "C"
