// The stretch of memory that an array lies in.
#pragma once

#include <strew/tensor.h>

#include <cstdint>

namespace strew {

/// Addresses from `begin` up to, but not including, `end`. Empty for an array without elements.
struct Extent {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  bool meets(const Extent& other) const { return begin < other.end && other.begin < end; }
};

template <class Void>
Extent extent_of(const BasicView<Void>& view) {
  const auto first = reinterpret_cast<std::uintptr_t>(view.data());
  Extent extent = {first, first + item_size(view.dtype())};
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape()[axis] == 0) return {};
    const std::int64_t stride = view.strides()[axis];
    (stride < 0 ? extent.begin : extent.end) +=
        static_cast<std::uintptr_t>(stride) * (view.shape()[axis] - 1);
  }
  return extent;
}

}  // namespace strew
