#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include "kernels/common/arithmetic.hpp"

namespace isakit::kernels {

/// Uninitialised working memory, aligned for any vector. Each thread keeps its last blocks, if they
/// are small, so that repeated calls take no page faults.
class Scratch {
 public:
  explicit Scratch(Index bytes);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(block_.memory.get());
  }

 private:
  struct Release {
    void operator()(std::byte* memory) const;
  };
  struct Block {
    std::unique_ptr<std::byte, Release> memory;
    Index bytes = 0;
  };
  static std::array<Block, 2>& spares();  ///< a stack: one for a call, and one for its tasks

  Block block_;
};

}  // namespace isakit::kernels
