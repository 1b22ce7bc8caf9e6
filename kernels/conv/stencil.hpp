// Machine code for a strip of a thin convolution, with every size and offset built in.
#pragma once

#include <memory>
#include <tuple>

#include "kernels/common/arithmetic.hpp"

namespace isakit::kernels {

/// Pitches and offsets count elements.
struct StencilShape {
  Index element_bytes;
  Index vector_bytes;  ///< 16, 32 or 64, and no wider than a row
  Index registers;     ///< 16 for AVX2, 32 for AVX-512

  Index filters;
  Index rows;
  Index width;
  Index out_plane;

  Index channels;
  Index in_channel;
  Index in_pitch;
  std::vector<Index> row_offsets;
  std::vector<Index> column_offsets;
  Index stride;  ///< with the dilation, it tells which rows and taps meet the same input row
  Index dilation;

  auto fields() const {
    return std::tie(element_bytes, vector_bytes, registers, filters, rows, width, out_plane,
                    channels, in_channel, in_pitch, row_offsets, column_offsets, stride, dilation);
  }
  bool operator==(const StencilShape& other) const { return fields() == other.fields(); }
};

struct Stencil {
  /// The weights are as weights_by_column() gives them. There is a bias for each filter. It runs
  /// over `strips` consecutive strips, at least one.
  using Function = void (*)(const void* in, const void* weights, const void* bias, void* out,
                            Index strips);

  Function function = nullptr;
  const char* refusal = nullptr;  ///< why there is no function
  std::shared_ptr<const void> code = {};
};

/// The most rows that leave registers for the weights.
Index stencil_rows(Index registers, Index filters, Index taps);

/// Throws nothing but std::bad_alloc.
Stencil generate_stencil(const StencilShape& shape);

}  // namespace isakit::kernels
