// The checks that operators share, and the wording of their errors.
#pragma once

#include <strew/operators.h>

#include <sstream>
#include <string_view>

#include "core/dtypes.h"
#include "core/layout.h"

namespace strew::ops {

inline std::ostream& operator<<(std::ostream& stream, const Dims& dims) {
  return stream << to_string(dims);
}
inline std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << name(dtype); }
inline std::ostream& operator<<(std::ostream& stream, Device device) {
  return device.type == DeviceType::kCpu ? stream << "the CPU" : stream << "GPU " << device.index;
}

/// Throws an Error whose message is the operator's name and then `parts`.
template <class Error, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(std::string_view op, const Parts&... parts) {
  std::ostringstream message;
  message.imbue(std::locale::classic());
  ((message << op << ": ") << ... << parts);
  throw Error(message.str());
}

/// The number of positions on some axes of a shape that check_shape has passed.
inline std::int64_t product(const Dims& shape, AxisRange axes) {
  std::int64_t count = 1;
  for (int axis = axes.begin; axis < axes.end; ++axis) count *= shape[axis];
  return count;
}

/// No product of the sizes, nor their bytes, may overflow.
inline void check_shape(std::string_view op, const char* argument, DType dtype, const Dims& shape) {
  std::int64_t bytes = item_size(dtype);
  for (const std::int64_t size : shape) {
    if (size < 0)
      fail<ValueError>(op, argument, " would have shape ", shape, ", with a negative size");
    if (size > 0 && __builtin_mul_overflow(bytes, size, &bytes)) {
      fail<ValueError>(op, argument, " of shape ", shape, " is too large");
    }
  }
}

/// What every array of a call must suit.
struct ArrayChecks {
  std::string_view op;
  Device device;  ///< That of the call's first array.
  const Context& context;

  template <class Void>
  void values(const char* argument, const BasicView<Void>& view) const {
    check_shape(op, argument, view.dtype(), view.shape());
    if (view.device() != device) {
      fail<ValueError>(op, argument, " is on ", view.device(), ", but another array is on ",
                       device);
    }
    if (view.data() == nullptr && view.size() != 0 && !context.shapes_only) {
      fail<ValueError>(op, argument, " has shape ", view.shape(), ", but no data");
    }
  }

  void indices(const char* argument, const ConstView& view) const {
    if (!is_integer(view.dtype())) {
      fail<TypeError>(op, argument, " must be integers, but has dtype ", view.dtype());
    }
    values(argument, view);
  }
};

/// Returns the depth of ND indices, which may name up to `axes` axes of `table`.
inline int check_depth(std::string_view op, const ConstView& indices, int axes, const char* table) {
  if (indices.rank() == 0) {
    fail<ValueError>(op, "indices has shape (), but needs a last axis for its coordinates");
  }
  const std::int64_t depth = indices.shape()[indices.rank() - 1];
  if (depth > axes) {
    fail<ValueError>(op, "indices of shape ", indices.shape(), " has ", depth,
                     " coordinates per entry, but ", table, " has only ", axes,
                     axes == 1 ? " axis" : " axes", " to index");
  }
  return static_cast<int>(depth);
}

}  // namespace strew::ops
