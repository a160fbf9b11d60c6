// Views of the caller's arrays, and the array that an operator returns.
#pragma once

#include <strew/dtype.h>
#include <strew/error.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

namespace strew {

inline constexpr int kMaxRank = 16;

/// A shape or its strides. Going past kMaxRank values throws ValueError.
class Dims {
 public:
  // Only the values in use are ever written or copied: that keeps small calls cheap.
  Dims() {}  // NOLINT(modernize-use-equals-default)
  Dims(std::initializer_list<std::int64_t> values) { append({values.begin(), values.size()}); }
  explicit Dims(std::span<const std::int64_t> values) { append(values); }
  Dims(const Dims& other) { append(other); }
  Dims& operator=(const Dims& other) {
    if (this != &other) {
      size_ = 0;
      append(other);
    }
    return *this;
  }
  ~Dims() = default;

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const std::int64_t* begin() const { return values_.data(); }
  const std::int64_t* end() const { return values_.data() + size_; }
  std::int64_t operator[](int axis) const { return values_[axis]; }
  std::int64_t& operator[](int axis) { return values_[axis]; }

  void push_back(std::int64_t value) {
    if (size_ == kMaxRank) throw ValueError("an array may have at most 16 axes");
    values_[size_++] = value;
  }
  void append(std::span<const std::int64_t> values) {
    for (const std::int64_t value : values) push_back(value);
  }

  friend bool operator==(const Dims& a, const Dims& b) {
    bool equal = a.size_ == b.size_;
    for (int axis = 0; equal && axis < a.size_; ++axis) equal = a[axis] == b[axis];
    return equal;
  }

 private:
  template <class Void>
  friend class BasicView;

  int size_ = 0;
  std::array<std::int64_t, kMaxRank> values_;
};

/// As Python prints a tuple: "(3, 4)".
std::string to_string(const Dims& dims);

/// The byte strides of a row-major array. Throws ValueError if a size is negative, or the array
/// would pass 2^63 bytes.
Dims contiguous_strides(DType dtype, const Dims& shape);

enum class DeviceType : std::uint8_t { kCpu, kCuda };

/// Where an array lives.
struct Device {
  DeviceType type = DeviceType::kCpu;
  int index = 0;

  friend bool operator==(Device, Device) = default;
};

/// An array that someone else owns: use View or ConstView. Strides are in bytes, and may be
/// negative, zero or no multiple of the item size; the data need not be aligned.
template <class Void>
class BasicView {
  template <class T>
  static constexpr bool kPointsTo = Element<std::remove_cv_t<T>>&& std::is_convertible_v<T*, Void*>;
  template <class Range>
  using ElementOf = std::remove_reference_t<std::ranges::range_reference_t<Range>>;

 public:
  /// Any layout.
  BasicView(Void* data, DType dtype, const Dims& shape, const Dims& strides, Device device = {})
      : data_(data), dtype_(dtype), device_(device), shape_(shape), strides_(strides) {
    if (shape.size() != strides.size()) throw ValueError("a view needs one stride per axis");
  }

  /// Row-major.
  BasicView(Void* data, DType dtype, const Dims& shape, Device device = {})
      : data_(data),
        dtype_(dtype),
        device_(device),
        shape_(shape),
        strides_(contiguous_strides(dtype, shape)) {}

  /// Row-major, with the dtype of the pointer.
  template <class T>
  requires kPointsTo<T> BasicView(T* data, const Dims& shape, Device device = {})
      : BasicView(data, dtype_of<std::remove_cv_t<T>>(), shape, device) {}

  /// A vector, array or span, as one axis.
  template <std::ranges::contiguous_range Range>
  requires kPointsTo<ElementOf<Range>> BasicView(Range&& values)
      : BasicView(std::ranges::data(values), {std::ranges::ssize(values)}) {}

  /// A vector, array or span in row-major order. Throws ValueError unless it fills the shape.
  template <std::ranges::contiguous_range Range>
  requires(kPointsTo<ElementOf<Range>> && !std::is_array_v<std::remove_reference_t<Range>>)
      BasicView(Range&& values, const Dims& shape)
      : BasicView(std::ranges::data(values), shape) {
    if (size() != std::ranges::ssize(values)) {
      throw ValueError(std::to_string(std::ranges::size(values)) + " values do not make shape " +
                       to_string(shape));
    }
  }

  /// Any layout, which write(shape, strides) fills in. A front end saves a copy of each this way.
  template <std::invocable<std::span<std::int64_t>, std::span<std::int64_t>> Write>
  BasicView(Void* data, DType dtype, Device device, int rank, Write write)
      : data_(data), dtype_(dtype), device_(device) {
    if (rank < 0 || rank > kMaxRank) throw ValueError("an array may have at most 16 axes");
    shape_.size_ = strides_.size_ = rank;
    write(std::span(shape_.values_.data(), rank), std::span(strides_.values_.data(), rank));
  }

  /// A View is also a ConstView.
  template <class Other>
  requires(std::is_const_v<Void> && !std::is_const_v<Other>)
      BasicView(const BasicView<Other>& other)
      : BasicView(other.data(), other.dtype(), other.shape(), other.strides(), other.device()) {}

  Void* data() const { return data_; }
  DType dtype() const { return dtype_; }
  Device device() const { return device_; }
  const Dims& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }
  int rank() const { return shape_.size(); }

  /// The number of elements.
  std::int64_t size() const {
    std::uint64_t count = 1;
    for (const std::int64_t length : shape_) count *= static_cast<std::uint64_t>(length);
    return static_cast<std::int64_t>(count);
  }

  /// The elements of a row-major CPU array. Throws TypeError or ValueError for any other.
  template <Element T>
  auto values() const {
    // NOLINTNEXTLINE(google-readability-casting): these are constructors
    if (dtype_of<T>() != dtype_) throw TypeError("the array holds " + std::string(name(dtype_)));
    if (device_ != Device{} || strides_ != contiguous_strides(dtype_, shape_)) {
      throw ValueError("only a row-major CPU array can be read as a span");
    }
    using Target = std::conditional_t<std::is_const_v<Void>, const T, T>;
    return std::span<Target>(static_cast<Target*>(data_), static_cast<std::size_t>(size()));
  }

 private:
  Void* data_;
  DType dtype_;
  Device device_;
  Dims shape_;
  Dims strides_;
};

using View = BasicView<void>;
using ConstView = BasicView<const void>;

/// What an operator returns: a new row-major array whose memory it shares with its copies, or, if
/// the caller supplied the memory, a view of that.
class Tensor : public View {
 public:
  explicit Tensor(const View& view, std::shared_ptr<void> owner = nullptr)
      : View(view), owner_(std::move(owner)) {}

  /// Keeps the memory alive; null if the memory is the caller's.
  const std::shared_ptr<void>& owner() const { return owner_; }

 private:
  std::shared_ptr<void> owner_;
};

}  // namespace strew
