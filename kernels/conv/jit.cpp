// Runs generated stencils over bands of whole rows.
#include <atomic>

#include "kernels/common/bounded_cache.hpp"
#include "kernels/common/copy.hpp"
#include "kernels/common/machine.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/common/threads.hpp"
#include "kernels/conv/implementation.hpp"
#include "kernels/conv/stencil.hpp"
#include "kernels/conv/window.hpp"

namespace isakit::kernels {
namespace {

constexpr std::size_t cached_stencils = 64;
constexpr Index max_filters = 4;
constexpr Index max_taps = 4096;
constexpr double max_window_bytes = 4e6;

std::atomic<bool> jit_enabled{true};

/// Refusals are kept too, so that a system that logs each denied mprotect is asked once per shape.
std::shared_ptr<const Stencil> stencil_for(const StencilShape& shape) {
  static auto& cache = *new BoundedCache<StencilShape, Stencil>(cached_stencils);
  return cache.get(shape, [&] { return std::make_shared<const Stencil>(generate_stencil(shape)); });
}

bool reads_in_place(const Conv& conv) {
  return conv.y.padding == 0 && conv.x.padding == 0 && conv.x.stride == 1 &&
         conv.x.reach(conv.x.out) == conv.x.in && conv.y.reach(conv.y.out) <= conv.y.in;
}

template <class T>
class Jit {
 public:
  Jit(const Conv& conv, int threads) : conv_(conv), threads_(threads) {
    const Index registers = vector_bytes() == 64 ? 32 : 16;
    filters_ = registers == 32 ? max_filters : 3;
    while (conv.outputs % filters_ != 0) --filters_;
    strip_ = even_block(conv.y.out, stencil_rows(registers, filters_, conv.y.taps));
    const Index rows = caches().l1 / 2 / size_of<T> / conv.x.out / conv.inputs;
    band_ = even_block(conv.y.out, rows, strip_);
    in_place_ = reads_in_place(conv);
    window_ = {shared_phases(conv.y, band_), shared_phases(conv.x, conv.x.out)};
    if (!in_place_ &&
        rough_product(window_.rough_channel(), conv.inputs, size_of<T>) > max_window_bytes) {
      refusal_ = "the rows are too long for the scratch";
      return;
    }
    whole_ = generate(registers, strip_);
    if (refusal_ == nullptr && conv.y.out % strip_ != 0)
      rest_ = generate(registers, conv.y.out % strip_);
  }

  const char* refusal() const { return refusal_; }

  Index shared_bytes() const {
    return conv_.groups * conv_.outputs * conv_.inputs * conv_.taps() * size_of<T>;
  }

  Index bytes_per_thread() const {
    return in_place_ ? 0 : conv_.inputs * window_.channel() * size_of<T>;
  }

  bool operator()(Operands<T> data) const {
    Kept<T> reordered;
    data.w = weights_by_column(conv_, data, reordered);
    const Index bands = divide_up(conv_.y.out, band_);
    parallel_for(conv_.parts() * bands, threads_, [&](Index begin, Index end) {
      const Scratch packed(bytes_per_thread());
      for (Index task = begin; task < end; ++task) {
        run_band(data, task / bands, task % bands * band_, packed.as<T>());
      }
    });
    return true;
  }

 private:
  Index in_pitch() const { return in_place_ ? conv_.y.stride * conv_.x.in : window_.pitch(); }

  std::shared_ptr<const Stencil> generate(Index registers, Index rows) {
    Index vector = vector_bytes();
    while (vector > conv_.x.out * size_of<T>) vector /= 2;
    StencilShape shape{size_of<T>,
                       vector,
                       registers,
                       filters_,
                       rows,
                       conv_.x.out,
                       conv_.out_plane(),
                       conv_.inputs,
                       in_place_ ? conv_.in_plane() : window_.channel(),
                       in_pitch(),
                       Shape(conv_.y.taps),
                       Shape(conv_.x.taps),
                       conv_.y.stride,
                       conv_.y.dilation};
    for (Index k = 0; k < conv_.y.taps; ++k) {
      shape.row_offsets[k] = in_place_ ? k * conv_.y.dilation * conv_.x.in : window_.row_offset(k);
    }
    for (Index k = 0; k < conv_.x.taps; ++k) {
      shape.column_offsets[k] = in_place_ ? k * conv_.x.dilation : window_.column_offset(k);
    }
    auto stencil = stencil_for(shape);
    refusal_ = stencil->refusal;
    return stencil;
  }

  // That check reads the bytes before a callee, and generated code starts its own mapping.
#ifdef __clang__
  [[clang::no_sanitize("function")]]
#endif
  void run_band(const Operands<T>& data, Index part, Index row, T* packed) const {
    static constexpr T no_bias[max_filters] = {};
    const T* in = data.x + part * conv_.inputs * conv_.in_plane();
    if (!in_place_) pack_window(conv_, window_, in, conv_.inputs, row, 0, packed);
    in = in_place_ ? in + row * in_pitch() : packed;
    const Index rows = std::min(band_, conv_.y.out - row);
    const Index strips = rows / strip_;
    const Index done = strips * strip_;
    const Index first_filter = part % conv_.groups * conv_.outputs;
    for (Index m = 0; m < conv_.outputs; m += filters_) {
      const T* w = data.w + (first_filter + m) * conv_.inputs * conv_.taps();
      const T* bias = data.bias != nullptr ? data.bias + first_filter + m : no_bias;
      T* out = data.out + (part * conv_.outputs + m) * conv_.out_plane() + row * conv_.x.out;
      if (strips != 0) whole_->function(in, w, bias, out, strips);
      if (done != rows)
        rest_->function(in + done * in_pitch(), w, bias, out + done * conv_.x.out, 1);
    }
  }

  Conv conv_;
  int threads_;
  Index filters_;
  Index strip_;
  Index band_;
  bool in_place_;
  Window window_;
  std::shared_ptr<const Stencil> whole_;
  std::shared_ptr<const Stencil> rest_;
  const char* refusal_ = nullptr;
};

template <class T>
Estimate estimate(const Conv& conv, bool) {
  return jit_enabled ? estimate_stencils<T>(conv) : Estimate{"it was turned off with set_jit"};
}

template <class T>
Offer<T> offer(const Conv& conv, int threads) {
  const Jit<T> jit(conv, threads);
  if (jit.refusal() != nullptr) return {jit.refusal()};
  return {nullptr, jit, jit.shared_bytes(), jit.bytes_per_thread()};
}

}  // namespace

template <class T>
Implementation<T> jit_implementation() {
  return {"jit", estimate<T>, offer<T>};
}

void set_jit(bool enabled) { jit_enabled = enabled; }

template <class T>
Estimate estimate_stencils(const Conv& conv) {
  if (!has_avx2()) return {"the selected ISA does not include x86-64-v3"};
  if (!is_thin(conv)) return {"the compiled kernel is as fast with this many channels"};
  if (conv.is_pointwise() && conv.inputs > max_filters)
    return {"the compiled kernel is as fast with a 1x1 filter on this many channels"};
  if (conv.outputs > max_filters && (conv.taps() == 1 || conv.x.out < vector_lanes<T>())) {
    return {"the compiled kernel is as fast with this many filters on so little input"};
  }
  if (conv.x.out * size_of<T> < 16) return {"the rows are shorter than any vector"};
  if (conv.taps() > max_taps) return {"the code would be too large"};
  Index lanes = vector_lanes<T>();
  while (lanes > conv.x.out) lanes /= 2;
  const double vectors = rough_product(conv.outputs, conv.y.out, divide_up(conv.x.out, lanes));
  const Window window{shared_phases(conv.y, conv.y.out), shared_phases(conv.x, conv.x.out)};
  const double packing = reads_in_place(conv) ? 0 : packing_cycles<T>(conv, window);
  // The inputs are read again for each few filters, and a wide load always straddles two lines.
  const double step = conv.outputs > max_filters && vector_bytes() == cache_line ? 0.72 : 0.55;
  return {nullptr, rough_product(conv.parts(),
                                 vectors * (step * rough_product(conv.inputs, conv.taps()) + 2) +
                                     rough_product(conv.inputs, packing) + 60)};
}

template Estimate estimate_stencils<float>(const Conv&);
template Estimate estimate_stencils<double>(const Conv&);
template Implementation<float> jit_implementation();
template Implementation<double> jit_implementation();

}  // namespace isakit::kernels
