#include "support/array.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <iomanip>
#include <numeric>
#include <sstream>
#include <utility>

#include "support/elements.h"

namespace strew::test {
namespace {

constexpr std::byte kMarker{0x5b};

Dims strides_for(DType dtype, const Dims& shape, Layout layout) {
  const int rank = shape.size();
  const std::int64_t item = item_size(dtype);
  std::int64_t step = item;
  if (layout == Layout::kSpaced) step = 2 * item;
  if (layout == Layout::kOddStrides) step = item + 1;
  Dims strides = shape;
  for (int i = 0; i < rank; ++i) {
    const int axis = layout == Layout::kTransposed ? i : rank - 1 - i;
    if ((layout == Layout::kBroadcastRows && axis == 0) ||
        (layout == Layout::kBroadcastColumns && i == 0)) {
      strides[axis] = 0;
      continue;
    }
    if (layout == Layout::kPaddedRows && axis == 0) step += 3 * item;
    if (layout == Layout::kPaddedAxes && i > 0) step += item;
    const bool reversed =
        layout == Layout::kReversed || (layout == Layout::kReversedRows && axis == 0);
    strides[axis] = reversed ? -step : step;
    step *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

/// Calls visit(offset, bytes) for each stretch of neighbouring elements, in row-major order.
template <class Visit>
void for_each_stretch(const ConstView& view, Visit visit) {
  if (view.size() == 0) return;
  int outer = view.rank();
  std::int64_t bytes = item_size(view.dtype());
  while (outer > 0 && view.strides()[outer - 1] == bytes) bytes *= view.shape()[--outer];
  std::array<std::int64_t, kMaxRank> position = {};
  for (std::int64_t offset = 0;;) {
    visit(offset, bytes);
    int axis = outer - 1;
    for (; axis >= 0 && ++position[axis] == view.shape()[axis]; --axis) {
      offset -= (position[axis] - 1) * view.strides()[axis];
      position[axis] = 0;
    }
    if (axis < 0) return;
    offset += view.strides()[axis];
  }
}

std::string describe(DType dtype, const std::byte* element) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, element, item_size(dtype));
  std::ostringstream text;
  text << std::setprecision(17) << read_number(dtype, element) << " (0x" << std::hex << bits << ")";
  return text.str();
}

}  // namespace

Array::Array(const View& view, std::shared_ptr<Bytes> storage)
    : View(view), storage_(std::move(storage)) {}

Array::Array(DType dtype, const Dims& shape, Layout layout)
    : Array(allocate(dtype, shape, layout)) {}

Array::Array(const ConstView& values, Layout layout)
    : Array(values.dtype(), values.shape(), layout) {
  assign(pack(values));
}

Array Array::allocate(DType dtype, const Dims& shape, Layout layout) {
  const Dims strides = strides_for(dtype, shape, layout);
  std::int64_t before = layout == Layout::kUnaligned ? 1 : 0;
  std::int64_t after = item_size(dtype);
  for (int axis = 0; axis < shape.size() && product(shape) > 0; ++axis) {
    (strides[axis] < 0 ? before : after) += (shape[axis] - 1) * std::abs(strides[axis]);
  }
  auto storage = std::make_shared<Bytes>(before + after, kMarker);
  return {View(storage->data() + before, dtype, shape, strides), storage};
}

Array Array::of(DType dtype, const Dims& shape, const std::vector<double>& values) {
  Array array(dtype, shape);
  for (std::int64_t i = 0; i < array.size(); ++i) {
    write_number(dtype, &array.storage()[i * item_size(dtype)], values.at(i));
  }
  return array;
}

Array Array::of(DType dtype, const std::vector<double>& values) {
  return of(dtype, {std::ssize(values)}, values);
}

Array Array::full(DType dtype, const Dims& shape, double value) {
  Array array(dtype, shape);
  const std::span<std::byte> bytes = array.storage();
  write_number(dtype, bytes.data(), value);
  for (std::size_t done = item_size(dtype); done < bytes.size(); done *= 2) {
    std::memcpy(&bytes[done], bytes.data(), std::min(done, bytes.size() - done));
  }
  return array;
}

void Array::overlap(Array& input, Array& output, std::int64_t shift_bytes) {
  const auto block = std::make_shared<Bytes>(*input.storage_);
  block->resize(std::max(block->size(), shift_bytes + output.storage().size()), kMarker);
  input = Array(input.relocated(block->data(), {}), block);
  output = Array(output.relocated(block->data() + shift_bytes, {}), block);
}

View Array::relocated(void* base, Device device) const {
  const std::ptrdiff_t offset = static_cast<std::byte*>(data()) - storage_->data();
  return {static_cast<std::byte*>(base) + offset, dtype(), shape(), strides(), device};
}

Array Array::viewed_as(const Dims& shape, const Dims& strides) const {
  return {View(data(), dtype(), shape, strides), storage_};
}

Array Array::broadcast_to(const Dims& shape) const {
  Dims steps = shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    steps[axis] = rank() > 0 && shape[axis] == this->shape()[axis] ? strides()[axis] : 0;
  }
  return viewed_as(shape, steps);
}

void Array::assign(std::span<const std::byte> packed) const { unpack(packed, *this); }

void unpack(std::span<const std::byte> packed, const View& view) {
  const std::byte* next = packed.data();
  for_each_stretch(view, [&](std::int64_t offset, std::int64_t bytes) {
    std::memcpy(static_cast<std::byte*>(view.data()) + offset, next, bytes);
    next += bytes;
  });
}

Array float32s(const std::vector<double>& values) { return Array::of(DType::kFloat32, values); }

Array int64s(const std::vector<double>& values) { return Array::of(DType::kInt64, values); }

Array index_column(const std::vector<double>& values) {
  return Array::of(DType::kInt64, {std::ssize(values), 1}, values);
}

Bytes pack(const ConstView& view) {
  Bytes packed(view.size() * item_size(view.dtype()));
  std::byte* next = packed.data();
  for_each_stretch(view, [&](std::int64_t offset, std::int64_t bytes) {
    std::memcpy(next, static_cast<const std::byte*>(view.data()) + offset, bytes);
    next += bytes;
  });
  return packed;
}

std::vector<double> numbers(const ConstView& view) {
  const Bytes packed = pack(view);
  const DType part = part_of(view.dtype());
  std::vector<double> values(packed.size() / item_size(part));
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = read_number(part, &packed[i * item_size(part)]);
  }
  return values;
}

Dims slice(const Dims& dims, int first, int end) {
  return Dims(std::span(dims.begin() + first, dims.begin() + end));
}

Dims operator+(Dims head, const Dims& tail) {
  head.append(tail);
  return head;
}

std::int64_t product(const Dims& dims) {
  return std::accumulate(dims.begin(), dims.end(), std::int64_t{1}, std::multiplies());
}

std::string difference(const ConstView& actual, const ConstView& expected, Nans nans) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return "got " + std::string(name(actual.dtype())) + to_string(actual.shape()) + ", expected " +
           std::string(name(expected.dtype())) + to_string(expected.shape());
  }
  const Bytes got = pack(actual);
  const Bytes wanted = pack(expected);
  const DType part = part_of(actual.dtype());
  const std::size_t step = item_size(part);
  if (got.empty() || std::memcmp(got.data(), wanted.data(), got.size()) == 0) return {};
  for (std::size_t at = 0; at < got.size(); at += step) {
    if (std::memcmp(&got[at], &wanted[at], step) == 0) continue;
    if (nans == Nans::kAllEqual && std::isnan(read_number(part, &got[at])) &&
        std::isnan(read_number(part, &wanted[at]))) {
      continue;
    }
    return "flat element " + std::to_string(at / item_size(actual.dtype())) + " of " +
           to_string(actual.shape()) + " is " + describe(part, &got[at]) + ", expected " +
           describe(part, &wanted[at]);
  }
  return {};
}

}  // namespace strew::test
