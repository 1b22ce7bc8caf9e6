// Filters with one in each lane: how their weights are laid out, and the sums with them.
#pragma once

#include "kernels/common/copy.hpp"
#include "kernels/common/prefetch.hpp"
#include "kernels/conv/geometry.hpp"

namespace isakit::kernels {

/// Each group's filters, cut into panels of [channel][tap][filter].
template <class T>
class FilterPanels {
 public:
  explicit FilterPanels(const Conv& conv);

  Index width() const { return width_; }
  /// Of the panel that starts at this filter of a group, in whole vectors.
  Index pitch_at(Index filter) const {
    return round_up(std::min(width_, conv_.outputs - filter), lanes_);
  }

  /// All of them, if the weights are prepared. Null if not.
  const T* ready(const Operands<T>& data) const;

  struct Part {
    Index group, filter, channel, channels;
  };
  const T* find(const T* ready, const Part& part) const { return ready + start_of(part); }
  const T* pack(const T* w, const Part& part, T* to) const;
  /// For what find() gives if `ready` is not null, and else for what pack() reads.
  Lookahead<T> lookahead(const T* w, const T* ready, const Part& part, Index steps) const;

 private:
  Index start_of(const Part& part) const;
  Transfer<T> packing(const T* w, const Part& part, T* to) const;

  Conv conv_;
  Index lanes_;
  Index width_;
};

/// Some positions, times a panel. Each sum is one chain, in order of depth.
template <class T>
struct FilterSums {
  const T* inputs;
  const Index* positions;  ///< where each starts in `inputs`
  Index count;
  const Index* taps;  ///< from there, for each step of the depth
  Index depth;
  const T* weights;  ///< [depth][pitch]
  Index pitch;       ///< whole vectors
  const T* start;    ///< what each filter's chain starts from
  bool add_to_sums;
  T* sums;  ///< [count][pitch]
  Lookahead<T>& lookahead;
};

template <class T>
void multiply_filters(const FilterSums<T>& panel);

/// The steps of the depth between a tile's calls of its lookahead.
constexpr Index filter_lookahead_depth = 8;

/// About how often multiply_filters() calls its lookahead.
Index filter_lookahead_steps(Index count, Index depth);

/// Transposes row-major filters into a panel, whose unused lanes become zero.
template <class T>
void pack_filters(const Transfer<T>& filters);

}  // namespace isakit::kernels
