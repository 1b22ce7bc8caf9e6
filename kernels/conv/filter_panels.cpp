#include "kernels/conv/filter_panels.hpp"

#include "kernels/common/machine.hpp"
#include "kernels/matmul/panel.hpp"

namespace isakit::kernels {

template <class T>
FilterPanels<T>::FilterPanels(const Conv& conv)
    : conv_(conv),
      lanes_(vector_lanes<T>()),
      width_(even_block(conv.outputs, panel_width<T>(), lanes_)) {}

template <class T>
Index FilterPanels<T>::start_of(const Part& part) const {
  const Index filter = part.group * round_up(conv_.outputs, lanes_) + part.filter;
  return (filter * conv_.inputs + part.channel * pitch_at(part.filter)) * conv_.taps();
}

template <class T>
Transfer<T> FilterPanels<T>::packing(const T* w, const Part& part, T* to) const {
  const Index filter = part.group * conv_.outputs + part.filter;
  return {w + (filter * conv_.inputs + part.channel) * conv_.taps(),
          conv_.inputs * conv_.taps(),
          to,
          pitch_at(part.filter),
          std::min(width_, conv_.outputs - part.filter),
          part.channels * conv_.taps()};
}

template <class T>
const T* FilterPanels<T>::pack(const T* w, const Part& part, T* to) const {
  pack_filters(packing(w, part, to));
  return to;
}

template <class T>
const T* FilterPanels<T>::ready(const Operands<T>& data) const {
  if (data.kept == nullptr) return nullptr;
  return data.kept->filter_panels.get(start_of({conv_.groups, 0, 0, 0}), [&](T* panels) {
    for (Index group = 0; group < conv_.groups; ++group) {
      for (Index filter = 0; filter < conv_.outputs; filter += width_) {
        const Part whole{group, filter, 0, conv_.inputs};
        pack(data.w, whole, panels + start_of(whole));
      }
    }
  });
}

template <class T>
Lookahead<T> FilterPanels<T>::lookahead(const T* w, const T* ready, const Part& part,
                                        Index steps) const {
  const Transfer<T> rows = packing(w, part, nullptr);
  if (ready != nullptr) return {find(ready, part), 0, 1, rows.columns * rows.to_pitch, steps};
  return {rows.from, rows.from_pitch, rows.rows, rows.columns, steps};
}

Index filter_lookahead_steps(Index count, Index depth) {
  return divide_up(count, tile_rows) * divide_up(depth, filter_lookahead_depth);
}

template class FilterPanels<float>;
template class FilterPanels<double>;

}  // namespace isakit::kernels
