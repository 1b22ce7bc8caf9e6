#include "kernels/conv/geometry.hpp"

#include "kernels/common/arguments.hpp"

namespace isakit::kernels {
namespace {

constexpr const char* kernel = "conv2d";

void check_layout(const char* name, const Shape& shape, const char* layout) {
  checked_count(kernel, name, shape);
  if (shape.size() == 4) return;
  refuse(kernel,
         name + (" has shape " + to_text(shape)) + ", but must have the axes " + layout + ".");
}

void check_channels(const Shape& x, const Shape& w, Index groups) {
  require_at_least(kernel, "groups", groups, 1);
  const auto refuse_channels = [&](const std::string& reason) {
    refuse(kernel, "x has shape " + to_text(x) + ", w has shape " + to_text(w) + " and groups is " +
                       std::to_string(groups) + ", but " + reason + ".");
  };
  if (x[1] % groups != 0) refuse_channels("groups must divide x's channels");
  if (w[0] % groups != 0) refuse_channels("groups must divide w's first axis");
  if (w[1] != x[1] / groups) {
    refuse_channels("w's second axis must be x's channels / groups, " +
                    std::to_string(x[1] / groups));
  }
  if (w[2] == 0 || w[3] == 0) refuse_channels("w's last two axes must not be empty");
}

void check_steps(const Conv2dOptions& options, Index Size2d::* side) {
  require_at_least(kernel, "stride", options.stride.*side, 1);
  require_at_least(kernel, "dilation", options.dilation.*side, 1);
  require_at_least(kernel, "padding", options.padding.*side, 0);
  if (options.same_padding && options.stride.*side != 1)
    refuse(kernel, "\"same\" padding needs a stride of 1.");
}

Axis checked_axis(Index in, Index taps, const Conv2dOptions& options, Index Size2d::* side) {
  Axis axis{in, in, taps, options.stride.*side, options.dilation.*side, options.padding.*side};
  check_steps(options, side);
  const Index reach =
      checked_count(kernel, "w, spread by the dilation,", {taps - 1, axis.dilation});
  if (options.same_padding) {
    axis.padding = reach / 2;
  } else {
    const Index padded = in + 2 * axis.padding;
    if (reach >= padded) {
      refuse(kernel, "w's " + std::string(side == &Size2d::height ? "height" : "width") + " is " +
                         std::to_string(reach + 1) + " with the dilation, but x's is only " +
                         std::to_string(padded) + " with the padding.");
    }
    axis.out = (padded - reach - 1) / axis.stride + 1;
  }
  // A step that is never taken has no effect, and the simplest value admits the fastest code.
  if (axis.out == 1) axis.stride = 1;
  if (taps == 1) axis.dilation = 1;
  return axis;
}

}  // namespace

void check_filters(const Shape& w, const Conv2dOptions& options) {
  check_layout("w", w, "[M,C/groups,KH,KW]");
  require_at_least(kernel, "groups", options.groups, 1);
  if (w[0] % options.groups != 0 || w[2] == 0 || w[3] == 0) {
    refuse(kernel,
           "w has shape " + to_text(w) + " and groups is " + std::to_string(options.groups) +
               ", but groups must divide w's first axis, and its last two must not be empty.");
  }
  for (const auto side : {&Size2d::height, &Size2d::width}) check_steps(options, side);
}

Conv checked_conv(const Shape& x, const Shape& w, const Conv2dOptions& options) {
  check_layout("x", x, "[N,C,H,W]");
  check_layout("w", w, "[M,C/groups,KH,KW]");
  check_channels(x, w, options.groups);
  const Conv conv{x[0],
                  options.groups,
                  w[1],
                  w[0] / options.groups,
                  checked_axis(x[2], w[2], options, &Size2d::height),
                  checked_axis(x[3], w[3], options, &Size2d::width)};
  checked_count(kernel, "the result for this x, w and padding", conv.out_shape());
  return conv;
}

}  // namespace isakit::kernels
