// Between DLPack's description of an array and a view. The Python extension uses this too.
#pragma once

#include <strew/strew_c.h>
#include <strew/tensor.h>

#include <algorithm>
#include <array>
#include <bit>
#include <string>

namespace strew::c_api {

/// An argument of a function, as error messages name it.
struct Label {
  const char* op;
  const char* argument;

  /// Such as "scatter_nd_add: indices".
  std::string text() const { return std::string(op) + ": " + argument; }
};

/// Throws an Error whose message is the label and then `parts`, which are texts and integers.
template <class Error = ValueError, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(Label label, Parts... parts) {
  const auto text = []<class Part>(Part part) {
    if constexpr (std::is_integral_v<Part>) {
      return std::to_string(part);
    } else {
      return part;
    }
  };
  throw Error((label.text() + ... + text(parts)));
}

inline void check_rank(std::int64_t rank, Label label) {
  if (rank < 0) refuse(label, " has ", rank, " axes");
  if (rank > kMaxRank) refuse(label, " has ", rank, " axes, but the limit is ", kMaxRank);
}

/// DLPack's code for each DType.
inline constexpr std::array<std::uint8_t, 15> kDTypeCodes = {
    STREW_DTYPE_BOOL,  STREW_DTYPE_INT,     STREW_DTYPE_INT,    STREW_DTYPE_INT,
    STREW_DTYPE_INT,   STREW_DTYPE_UINT,    STREW_DTYPE_UINT,   STREW_DTYPE_UINT,
    STREW_DTYPE_UINT,  STREW_DTYPE_FLOAT,   STREW_DTYPE_BFLOAT, STREW_DTYPE_FLOAT,
    STREW_DTYPE_FLOAT, STREW_DTYPE_COMPLEX, STREW_DTYPE_COMPLEX};

constexpr StrewDType encode(DType dtype) {
  return {kDTypeCodes[static_cast<int>(dtype)], static_cast<std::uint8_t>(item_size(dtype) * 8), 1};
}

inline DType decode(StrewDType encoded, Label label) {
  // The low bits of the code and the high bits of the width tell the dtypes apart.
  constexpr auto kSlot = [](StrewDType type) { return type.code % 8 + type.bits / 8 * 8; };
  struct Entry {
    std::uint32_t encoded = ~0U;  // Which belongs in the last slot, so it matches in no other.
    DType dtype = {};
  };
  static constexpr auto kTable = [kSlot] {
    std::array<Entry, 256> table;
    table.back().encoded = 0;
    for (std::size_t i = 0; i < kDTypeCodes.size(); ++i) {
      const auto dtype = static_cast<DType>(i);
      table[kSlot(encode(dtype))] = {std::bit_cast<std::uint32_t>(encode(dtype)), dtype};
    }
    return table;
  }();
  const Entry& entry = kTable[kSlot(encoded)];
  if (entry.encoded != std::bit_cast<std::uint32_t>(encoded)) {
    refuse<TypeError>(label, " has a dtype that is not supported (DLPack code ", encoded.code, ", ",
                      encoded.bits, " bits", encoded.lanes == 1 ? ")" : ", not in one lane)");
  }
  return entry.dtype;
}

constexpr StrewDevice encode(Device device) {
  return {device.type == DeviceType::kCpu ? STREW_DEVICE_CPU : STREW_DEVICE_CUDA, device.index};
}

inline Device decode(StrewDevice device, Label label) {
  switch (device.device_type) {
    case STREW_DEVICE_CPU:
    case STREW_DEVICE_CUDA_HOST:
      return {};
    case STREW_DEVICE_CUDA:
    case STREW_DEVICE_CUDA_MANAGED:
      return {DeviceType::kCuda, device.device_id};
    default:
      refuse(label, " is on neither the CPU nor a CUDA GPU (DLPack device type ",
             device.device_type, ")");
  }
}

inline Dims read_shape(std::int32_t rank, const std::int64_t* sizes, Label label) {
  check_rank(rank, label);
  if (sizes == nullptr && rank > 0) refuse(label, " has ", rank, " axes, but a null shape");
  for (const std::int64_t size : std::span(sizes, rank)) {
    if (size < 0) refuse(label, " has a negative size, ", size);
  }
  return Dims(std::span(sizes, rank));
}

/// The strides of a tensor in bytes.
inline Dims read_strides(const StrewTensor& tensor, DType dtype, const Dims& shape, Label label) {
  if (tensor.strides == nullptr || std::ranges::any_of(shape, [](auto size) { return size < 1; })) {
    return contiguous_strides(dtype, shape);
  }
  Dims strides = shape;
  std::int64_t reach = item_size(dtype);
  for (int axis = 0; axis < shape.size(); ++axis) {
    // The stride of an axis with one element is arbitrary.
    const std::int64_t stride = shape[axis] == 1 ? 1 : tensor.strides[axis];
    std::int64_t span = 0;
    if (__builtin_mul_overflow(stride, item_size(dtype), &strides[axis]) ||
        __builtin_mul_overflow(strides[axis], stride < 0 ? -shape[axis] : shape[axis], &span) ||
        __builtin_add_overflow(reach, span, &reach)) {
      refuse(label, " has strides that reach past 2^63 bytes");
    }
  }
  return strides;
}

/// A View, or whatever else is constructed from `leading` and then as a View is. Throws TypeError
/// for a dtype that strew lacks, and ValueError for anything else that describes no array.
template <class Result, class... Leading>
Result view_as(const StrewTensor& tensor, Label label, Leading... leading) {
  const Dims shape = read_shape(tensor.ndim, tensor.shape, label);
  const DType dtype = decode(tensor.dtype, label);
  const auto address = reinterpret_cast<std::uintptr_t>(tensor.data);
  return Result(leading..., reinterpret_cast<void*>(address ? address + tensor.byte_offset : 0),
                dtype, shape, read_strides(tensor, dtype, shape, label),
                decode(tensor.device, label));
}

/// The description of a row-major array. It points into the view for its shape.
template <class Void>
StrewTensor describe(const BasicView<Void>& view) {
  return {.data = const_cast<void*>(view.data()),
          .device = encode(view.device()),
          .ndim = view.rank(),
          .dtype = encode(view.dtype()),
          .shape = view.shape().begin(),
          .strides = nullptr,
          .byte_offset = 0};
}

}  // namespace strew::c_api
