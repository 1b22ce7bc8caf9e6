// Winograd's F(2x2, 3x3): a tile of 2x2 outputs takes 16 multiplications for each pair of channels,
// in place of 36. Its factors are 1 and 1/2, so it is about as accurate as the direct sum.
#pragma once

#include "kernels/conv/geometry.hpp"

namespace isakit::kernels {

constexpr Index winograd_terms = 16;

/// Term t of channel c lies at data + t * term_pitch + c * channel_pitch, with an element for each
/// tile. Rows are read and written in whole vectors, so each has a vector to spare.
template <class T>
struct Terms {
  T* data;
  Index term_pitch;
  Index channel_pitch;
  Index channels;
};

/// Tiles that follow each other along a row. Its position counts outputs.
struct TileRun {
  Index row;
  Index column;
  Index tiles;
};

/// Term t of filter f goes to terms[t * term_pitch + f], in whole vectors.
template <class T>
void transform_filters(const T* w, Index count, T* terms, Index term_pitch);

/// `image` is the first channel of a part of `x`. Any element of `x` may be read.
template <class T>
void transform_inputs(const Conv& conv, const T* x, const T* image, const TileRun& run,
                      const Terms<T>& terms);

/// False if an output is not finite. `bias` may be null.
template <class T>
bool transform_outputs(const Conv& conv, const Terms<T>& terms, const T* bias, const TileRun& run,
                       T* image);

}  // namespace isakit::kernels
