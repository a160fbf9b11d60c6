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
  if (rank >= 0 && rank <= kMaxRank) return;
  if (rank < 0) refuse(label, " has ", rank, " axes");
  refuse(label, " has ", rank, " axes, but the limit is ", kMaxRank);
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

inline DType decode(const StrewDType& encoded, Label label) {
  // A perfect hash of the fifteen. A slot that is free holds a dtype that belongs in another.
  constexpr auto kSlot = [](std::uint32_t bits) { return bits * 0x1132d8faU >> 27; };
  static constexpr auto kTable = [kSlot] {
    const auto entry = [](DType dtype) {
      return std::pair(std::bit_cast<std::uint32_t>(encode(dtype)), dtype);
    };
    std::array<std::pair<std::uint32_t, DType>, 32> table;
    table.fill(entry(DType::kBool));
    for (std::size_t i = 0; i < kDTypeCodes.size(); ++i) {
      table[kSlot(entry(static_cast<DType>(i)).first)] = entry(static_cast<DType>(i));
    }
    return table;
  }();
  const auto bits = std::bit_cast<std::uint32_t>(encoded);
  const auto& [known, dtype] = kTable[kSlot(bits)];
  if (known != bits) {
    refuse<TypeError>(label, " has a dtype that is not supported (DLPack code ", encoded.code, ", ",
                      encoded.bits, " bits", encoded.lanes == 1 ? ")" : ", not in one lane)");
  }
  return dtype;
}

constexpr StrewDevice encode(Device device) {
  return {device.type == DeviceType::kCpu ? STREW_DEVICE_CPU : STREW_DEVICE_CUDA, device.index};
}

inline Device decode(const StrewDevice& device, Label label) {
  switch (__builtin_expect(device.device_type, STREW_DEVICE_CPU)) {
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

inline std::span<const std::int64_t> read_shape(std::int32_t rank, const std::int64_t* sizes,
                                                Label label) {
  check_rank(rank, label);
  if (sizes == nullptr) [[unlikely]] {
    if (rank > 0) refuse(label, " has ", rank, " axes, but a null shape");
  }
  return {sizes, static_cast<std::size_t>(rank)};
}

/// No array in memory has strides that span 2^63 bytes. Those of an empty array, and of an axis
/// with one element, are arbitrary.
[[gnu::cold, gnu::noinline]] inline void check_reach(const StrewTensor& tensor, Label label) {
  const std::span shape(tensor.shape, tensor.ndim);
  if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 1; })) return;
  __int128_t elements = 1;
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    const __int128_t stride = tensor.strides[axis];
    if (shape[axis] > 1) elements += (stride < 0 ? -stride : stride) * shape[axis];
    if (elements > INT64_MAX / (tensor.dtype.bits / 8)) {
      refuse(label, " has strides that reach past 2^63 bytes");
    }
  }
}

/// Sizes that are negative or overflow give strides of no use here, but every operator refuses
/// them.
inline void copy_axes(const StrewTensor& tensor, Label label, std::span<std::int64_t> sizes,
                      std::span<std::int64_t> byte_strides) {
  const std::int64_t* shape = tensor.shape;
  const std::int64_t* strides = tensor.strides;
  std::uint64_t bytes = tensor.dtype.bits / 8;
  if (strides == nullptr) {
    for (auto axis = sizes.size(); axis-- > 0;) {
      byte_strides[axis] = bytes;
      bytes *= sizes[axis] = shape[axis];
    }
    return;
  }
  // Sixteen axes of smaller sizes and strides cannot reach too far.
  constexpr std::uint64_t kLarge = 1 << 27;
  std::uint64_t magnitudes = 0;
  for (auto axis = sizes.size(); axis-- > 0;) {
    const std::uint64_t stride = strides[axis];
    byte_strides[axis] = stride * bytes;
    magnitudes |= (sizes[axis] = shape[axis]) | (stride + kLarge / 2);
  }
  if (magnitudes >= kLarge) check_reach(tensor, label);
}

/// A view, or whatever is constructed from `leading` and then as a view is. Throws TypeError for a
/// dtype that strew lacks, and ValueError for a device, rank or strides that no array can have.
template <class Result, class... Leading>
Result view_as(const StrewTensor& tensor, Label label, Leading... leading) {
  const int rank = static_cast<int>(read_shape(tensor.ndim, tensor.shape, label).size());
  const DType dtype = decode(tensor.dtype, label);
  const auto address = reinterpret_cast<std::uintptr_t>(tensor.data);
  return Result(leading..., reinterpret_cast<void*>(address ? address + tensor.byte_offset : 0),
                dtype, decode(tensor.device, label), rank,
                [&](auto sizes, auto strides) { copy_axes(tensor, label, sizes, strides); });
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
