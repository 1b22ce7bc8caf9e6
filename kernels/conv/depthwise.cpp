// Reads the input where it lies, so its scratch is a few rows whatever the image's size.
#include "kernels/conv/depthwise.hpp"

#include "kernels/common/copy.hpp"
#include "kernels/common/machine.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/common/threads.hpp"
#include "kernels/conv/implementation.hpp"

namespace isakit::kernels {
namespace {

constexpr Index max_width = Index{1} << 18;

template <class T>
class Depthwise {
 public:
  Depthwise(const Conv& conv, int threads)
      : conv_(conv), threads_(threads), stream_(should_stream(conv.out_count() * size_of<T>)) {
    // A band stays in the cache for its channel's next filter, or until it is streamed.
    const Index bytes = stream_ ? caches().l1 / 2 : caches().l2 / 16;
    band_ = even_block(conv.y.out, bytes / size_of<T> / conv.x.in, depthwise_strip);
  }

  Index bytes_per_thread() const {
    return (zeros() + (stream_ ? 2 * band_size() : 0)) * size_of<T>;
  }

  bool operator()(const Operands<T>& data) const {
    const Index bands = divide_up(conv_.y.out, band_);
    parallel_for(conv_.parts() * bands, threads_, [&](Index begin, Index end) {
      const Scratch scratch(bytes_per_thread());
      std::fill_n(scratch.as<T>(), zeros(), T{0});
      Backlog<T> backlog;
      for (Index task = begin; task < end; ++task) {
        run_band(data, task / bands, task % bands * band_, scratch.as<T>(), backlog);
      }
      if (!stream_) return;
      stream_rows<T>({backlog.from, 0, backlog.to, 0, 1, backlog.count});
      finish_streaming();
    });
    return true;
  }

 private:
  Index zeros() const { return round_up(conv_.x.in, per_line<T>); }

  Index band_size() const { return round_up(band_ * conv_.x.out, per_line<T>); }

  void run_band(const Operands<T>& data, Index part, Index row, T* scratch,
                Backlog<T>& backlog) const {
    const Index rows = std::min(band_, conv_.y.out - row);
    const Index count = rows * conv_.x.out;
    Index filter = part % conv_.groups * conv_.outputs;
    for (Index m = 0; m < conv_.outputs; ++m, ++filter) {
      T* out = data.out + (part * conv_.outputs + m) * conv_.out_plane() + row * conv_.x.out;
      T* sums = stream_ ? scratch + zeros() : out;
      if (sums == backlog.from) sums += band_size();
      if (stream_) __builtin_prefetch(out + count - 1);  // its line is written only in part
      depthwise_rows<T>(conv_,
                        {data.x + part * conv_.in_plane(), scratch, data.w + 9 * filter,
                         data.bias != nullptr ? data.bias[filter] : 0, sums, row, rows, backlog});
      if (stream_) backlog = {sums, out, count};
    }
  }

  Conv conv_;
  int threads_;
  bool stream_;
  Index band_;
};

template <class T>
Estimate estimate(const Conv& conv, bool) {
  if (conv.inputs != 1) return {"a group has more than one input channel"};
  if (const char* reason = unless_dense_3x3(conv)) return {reason};
  if (conv.x.padding > 1) return {"the padding at the sides is more than 1"};
  if (conv.x.out <= vector_lanes<T>()) return {"the rows are no longer than a vector"};
  if (conv.x.in > max_width) return {"the rows are too long for the scratch"};
  const double row = rough_product(divide_up(conv.x.out, vector_lanes<T>()), 6) + 6;
  return {nullptr, rough_product(conv.parts(), conv.outputs, rough_product(conv.y.out, row) + 100)};
}

template <class T>
Offer<T> offer(const Conv& conv, int threads) {
  const Depthwise<T> depthwise(conv, threads);
  return {nullptr, depthwise, 0, depthwise.bytes_per_thread()};
}

}  // namespace

template <class T>
Implementation<T> depthwise3x3_implementation() {
  return {"depthwise3x3", estimate<T>, offer<T>};
}

template Implementation<float> depthwise3x3_implementation();
template Implementation<double> depthwise3x3_implementation();

}  // namespace isakit::kernels
