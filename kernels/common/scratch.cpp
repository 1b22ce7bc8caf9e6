#include "kernels/common/scratch.hpp"

#include <new>

namespace isakit::kernels {
namespace {

constexpr std::align_val_t alignment{256};  // the longest SVE vector
constexpr Index most_kept = Index{4} << 20;

}  // namespace

void Scratch::Release::operator()(std::byte* memory) const { operator delete(memory, alignment); }

std::array<Scratch::Block, 2>& Scratch::spares() {
  thread_local std::array<Block, 2> blocks;
  return blocks;
}

Scratch::Scratch(Index bytes) : block_(std::exchange(spares()[0], std::exchange(spares()[1], {}))) {
  if (block_.bytes >= bytes) return;
  block_.memory.reset(static_cast<std::byte*>(operator new(bytes, alignment)));
  block_.bytes = bytes;
}

Scratch::~Scratch() {
  if (block_.bytes <= most_kept) spares()[1] = std::exchange(spares()[0], std::move(block_));
}

}  // namespace isakit::kernels
