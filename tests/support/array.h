// Arrays that own their memory, in every layout that a caller may hand over.
#pragma once

#include <strew/tensor.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace strew::test {

using Bytes = std::vector<std::byte>;

enum class Layout : std::uint8_t {
  kContiguous,
  kUnaligned,   ///< Row-major, from an odd address.
  kPaddedRows,  ///< Gaps between the slices of the first axis.
  kPaddedAxes,  ///< Gaps after every axis, so that no two merge.
  kSpaced,      ///< Every other element.
  kReversedRows,
  kReversed,
  kTransposed,
  kOddStrides,        ///< Like a field of a packed struct: no multiple of the item size.
  kBroadcastRows,     ///< The first stride is 0. Not for outputs.
  kBroadcastColumns,  ///< The last stride is 0. Not for outputs.
};
inline constexpr Layout kLastWritableLayout = Layout::kOddStrides;
inline constexpr Layout kLastLayout = Layout::kBroadcastColumns;

/// A view and the block of memory behind it, which copies of the Array share. The block ends with
/// the last element, so that AddressSanitizer sees any access past it.
class Array : public View {
 public:
  /// Every byte starts as a marker that is neither zero nor NaN.
  Array(DType dtype, const Dims& shape, Layout layout = Layout::kContiguous);

  /// A copy of any CPU array.
  Array(const ConstView& values, Layout layout);

  /// Numbers in row-major order.
  static Array of(DType dtype, const Dims& shape, const std::vector<double>& values);
  static Array of(DType dtype, const std::vector<double>& values);
  static Array full(DType dtype, const Dims& shape, double value);

  /// Moves two arrays into one block, where they overlap. Only `input` keeps its values.
  static void overlap(Array& input, Array& output, std::int64_t shift_bytes);

  /// All of the block, gaps included.
  std::span<std::byte> storage() const { return *storage_; }

  /// The same view of a copy of storage() that begins at `base`.
  View relocated(void* base, Device device) const;

  /// Other views of the same block. To broadcast, the array has no axes or as many as `shape`.
  Array viewed_as(const Dims& shape, const Dims& strides) const;
  Array broadcast_to(const Dims& shape) const;

  /// Sets the elements from row-major bytes. Along a broadcast axis the last one stays.
  void assign(std::span<const std::byte> packed) const;

 private:
  Array(const View& view, std::shared_ptr<Bytes> storage);
  static Array allocate(DType dtype, const Dims& shape, Layout layout);

  std::shared_ptr<Bytes> storage_;
};

/// Short ways to write a literal: one axis of values, or int64 index tuples of depth 1.
Array float32s(const std::vector<double>& values);
Array int64s(const std::vector<double>& values);
Array index_column(const std::vector<double>& values);

/// The elements in row-major order.
Bytes pack(const ConstView& view);
void unpack(std::span<const std::byte> packed, const View& view);

/// The elements as doubles; a complex one gives two.
std::vector<double> numbers(const ConstView& view);

/// The axes from `first` up to `end`.
Dims slice(const Dims& dims, int first, int end);
Dims operator+(Dims head, const Dims& tail);
std::int64_t product(const Dims& dims);

enum class Nans : std::uint8_t { kAllEqual, kByBits };

/// Where two arrays first differ in dtype, shape or bits; empty if nowhere.
std::string difference(const ConstView& actual, const ConstView& expected,
                       Nans nans = Nans::kAllEqual);

}  // namespace strew::test
