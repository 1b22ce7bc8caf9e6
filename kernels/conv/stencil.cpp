// The sums of a few filters and rows stay in registers. For one column of the filters at a time,
// the weights are put in registers too, and each input vector is loaded once for all who need it.
#include "kernels/conv/stencil.hpp"

#ifdef ISAKIT_HAVE_XBYAK
#define XBYAK_NO_OP_NAMES
#include <xbyak/xbyak.h>
#endif

#include <map>

namespace isakit::kernels {

Index stencil_rows(Index registers, Index filters, Index taps) {
  const Index for_weights = filters * std::min(taps, (registers / 2 - 1) / filters);
  return std::min((registers - 1 - for_weights) / filters, Index{8});
}

#ifdef ISAKIT_HAVE_XBYAK
namespace {

constexpr std::size_t max_code_bytes = 24576;  // more would not run from the instruction cache

bool offsets_fit(const StencilShape& shape) {
  const auto largest = [](const std::vector<Index>& offsets) {
    return rough_product(*std::max_element(offsets.begin(), offsets.end()));
  };
  const double in = rough_product(2, shape.rows, shape.in_pitch) + largest(shape.row_offsets) +
                    largest(shape.column_offsets) +
                    rough_product(shape.channels > 1, shape.in_channel);
  const double out =
      rough_product(shape.filters - 1, shape.out_plane) + rough_product(2, shape.rows, shape.width);
  return rough_product(std::max(in, out), shape.element_bytes) < 2e9;
}

class Generator : public Xbyak::CodeGenerator {
 public:
  explicit Generator(const StencilShape& shape)
      : CodeGenerator(max_code_bytes, Xbyak::DontSetProtectRWE), shape_(shape) {
    db(0xFA1E0FF3, 4);  // endbr64, for callers that track indirect branches
    Xbyak::Label strip;
    L(strip);
    emit_strip();
    add(in_, bytes(shape.rows * shape.in_pitch));
    add(out_, bytes(shape.rows * shape.width));
    dec(strips_);
    jnz(strip, T_NEAR);
    vzeroupper();
    ret();
  }

 private:
  int bytes(Index elements) const { return static_cast<int>(elements * shape_.element_bytes); }
  bool single() const { return shape_.element_bytes == 4; }
  Index taps_down() const { return static_cast<Index>(shape_.row_offsets.size()); }
  Index taps() const { return taps_down() * static_cast<Index>(shape_.column_offsets.size()); }

  Xbyak::Xmm vector(Index number) const {
    const int index = static_cast<int>(number);
    if (shape_.vector_bytes == 16) return Xbyak::Xmm(index);
    return shape_.vector_bytes == 32 ? Xbyak::Xmm(Xbyak::Ymm(index))
                                     : Xbyak::Xmm(Xbyak::Zmm(index));
  }
  Xbyak::Xmm input() const { return vector(0); }
  Xbyak::Xmm sum(Index filter, Index row) const {
    return vector(1 + row * shape_.filters + filter);
  }
  Xbyak::Xmm weight(Index filter, Index slot) const { return sum(filter, shape_.rows + slot); }

  void broadcast(const Xbyak::Xmm& to, const Xbyak::Address& from) {
    if (single()) return vbroadcastss(to, from);
    if (to.isXMM()) return vmovddup(to, from);
    vbroadcastsd(Xbyak::Ymm(to.getIdx(), to.getKind(), static_cast<int>(to.getBit())), from);
  }

  /// The last vector of a row overlaps the one before it.
  void emit_strip() {
    const Index last = shape_.width - shape_.vector_bytes / shape_.element_bytes;
    Xbyak::Label next, done;
    xor_(column_, column_);
    L(next);
    emit_vector();
    mov(cursor_, bytes(last));
    cmp(column_, cursor_);
    je(done, T_NEAR);
    add(column_, static_cast<int>(shape_.vector_bytes));
    cmp(column_, cursor_);
    cmova(column_, cursor_);
    jmp(next, T_NEAR);
    L(done);
  }

  void emit_vector() {
    for (Index filter = 0; filter < shape_.filters; ++filter) {
      broadcast(sum(filter, 0), ptr[bias_ + bytes(filter)]);
      for (Index row = 1; row < shape_.rows; ++row) vmovaps(sum(filter, row), sum(filter, 0));
    }
    lea(cursor_, ptr[in_ + column_]);
    mov(channel_weights_, weights_);
    Xbyak::Label channel;
    if (shape_.channels > 1) mov(channels_left_, shape_.channels);
    L(channel);
    emit_channel();
    if (shape_.channels > 1) {
      add(cursor_, bytes(shape_.in_channel));
      add(channel_weights_, bytes(taps()));
      dec(channels_left_);
      jnz(channel, T_NEAR);
    }
    lea(cursor_, ptr[out_ + column_]);
    for (Index filter = 0; filter < shape_.filters; ++filter) {
      for (Index row = 0; row < shape_.rows; ++row) {
        const Index at = filter * shape_.out_plane + row * shape_.width;
        prefetcht0(ptr[cursor_ + bytes(at + shape_.rows * shape_.width)]);
        vmovups(ptr[cursor_ + bytes(at)], sum(filter, row));
      }
    }
  }

  void emit_channel() {
    const Index slots = (shape_.registers - 1) / shape_.filters - shape_.rows;
    const Index step = even_block(taps_down(), slots);
    for (std::size_t kx = 0; kx < shape_.column_offsets.size(); ++kx) {
      for (Index ky = 0; ky < taps_down(); ky += step) {
        emit_taps(static_cast<Index>(kx), ky, std::min(step, taps_down() - ky));
      }
    }
  }

  /// Going down the input's rows gives each sum its taps in order.
  void emit_taps(Index kx, Index first, Index count) {
    struct Use {
      Index row;
      Index slot;
    };
    std::map<Index, std::vector<Use>> uses_of_input_row;
    for (Index slot = 0; slot < count; ++slot) {
      for (Index filter = 0; filter < shape_.filters; ++filter) {
        const Index at = filter * shape_.channels * taps() + kx * taps_down() + first + slot;
        broadcast(weight(filter, slot), ptr[channel_weights_ + bytes(at)]);
      }
      for (Index row = 0; row < shape_.rows; ++row) {
        uses_of_input_row[row * shape_.stride + (first + slot) * shape_.dilation].push_back(
            {row, slot});
      }
    }
    for (const auto& [input_row, uses] : uses_of_input_row) {
      const Index at = uses[0].row * shape_.in_pitch + shape_.row_offsets[first + uses[0].slot] +
                       shape_.column_offsets[kx];
      vmovups(input(), ptr[cursor_ + bytes(at)]);
      for (const Use& use : uses) {
        for (Index filter = 0; filter < shape_.filters; ++filter) {
          single() ? vfmadd231ps(sum(filter, use.row), weight(filter, use.slot), input())
                   : vfmadd231pd(sum(filter, use.row), weight(filter, use.slot), input());
        }
      }
    }
  }

  const StencilShape shape_;
  // The System V arguments, then registers that a callee may overwrite.
  const Xbyak::Reg64 in_ = rdi, weights_ = rsi, bias_ = rdx, out_ = rcx, strips_ = r8;
  const Xbyak::Reg64 column_ = r9, cursor_ = rax, channel_weights_ = r10, channels_left_ = r11;
};

}  // namespace

Stencil generate_stencil(const StencilShape& shape) {
  if (!offsets_fit(shape)) return {nullptr, "an offset does not fit in 32 bits"};
  try {
    const auto code = std::make_shared<Generator>(shape);
    code->setProtectModeRE();
    return {code->getCode<Stencil::Function>(), nullptr, code};
  } catch (const Xbyak::Error& error) {
    if (error == Xbyak::ERR_CODE_IS_TOO_BIG) return {nullptr, "the code would be too large"};
    if (error == Xbyak::ERR_CANT_PROTECT || error == Xbyak::ERR_CANT_ALLOC) {
      return {nullptr, "the system refused executable memory"};
    }
    return {nullptr, Xbyak::ConvertErrorToString(error)};
  }
}

#else

Stencil generate_stencil(const StencilShape&) {
  return {nullptr, "this build has no code generator"};
}

#endif

}  // namespace isakit::kernels
