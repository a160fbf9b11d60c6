#include <strew/tensor.h>

#include <algorithm>

namespace strew {

std::string_view name(DType dtype) {
  constexpr std::array<std::string_view, 15> kNames = {
      "bool",   "int8",    "int16",    "int32",   "int64",   "uint8",     "uint16",    "uint32",
      "uint64", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"};
  return kNames.at(static_cast<std::size_t>(dtype));
}

std::string to_string(const Dims& dims) {
  std::string text = "(";
  for (int axis = 0; axis < dims.size(); ++axis) {
    if (axis > 0) text += ", ";
    text += std::to_string(dims[axis]);
  }
  return text + (dims.size() == 1 ? ",)" : ")");
}

Dims contiguous_strides(DType dtype, const Dims& shape) {
  Dims strides = shape;
  std::int64_t bytes = item_size(dtype);
  for (int axis = shape.size(); axis-- > 0;) {
    strides[axis] = bytes;
    if (shape[axis] < 0) throw ValueError("shape " + to_string(shape) + " has a negative size");
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(shape[axis], 1), &bytes)) {
      throw ValueError("an array of shape " + to_string(shape) + " is too large");
    }
  }
  return strides;
}

}  // namespace strew
