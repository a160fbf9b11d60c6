// Dims, views and dtypes.
#include "support/check.h"
#include "support/elements.h"

namespace strew::test {
namespace {

static_assert(dtype_of<bool>() == DType::kBool && dtype_of<std::int8_t>() == DType::kInt8);
static_assert(dtype_of<long long>() == DType::kInt64 && dtype_of<unsigned>() == DType::kUInt32);
static_assert(dtype_of<BFloat16>() == DType::kBFloat16 && dtype_of<double>() == DType::kFloat64);
static_assert(dtype_of<std::complex<float>>() == DType::kComplex64);

static_assert(std::is_convertible_v<View, ConstView> && !std::is_constructible_v<View, ConstView>);
static_assert(std::is_convertible_v<const std::vector<int>&, ConstView>);
static_assert(!std::is_constructible_v<View, const std::vector<int>&>);
static_assert(!std::is_constructible_v<ConstView, std::vector<std::string>&>);

TEST(DTypes, HaveNumPysNamesAndSizes) {
  std::string listing;
  for (const DType dtype : kAllDTypes) {
    listing += std::string(name(dtype)) + ":" + std::to_string(item_size(dtype)) + " ";
  }
  EXPECT_EQ(listing,
            "bool:1 int8:1 int16:2 int32:4 int64:8 uint8:1 uint16:2 uint32:4 uint64:8 float16:2 "
            "bfloat16:2 float32:4 float64:8 complex64:8 complex128:16 ");
}

TEST(Dims, PrintLikeATuple) {
  EXPECT_EQ(to_string(Dims{}), "()");
  EXPECT_EQ(to_string(Dims{3}), "(3,)");
  EXPECT_EQ(to_string(Dims{3, -4}), "(3, -4)");
}

TEST(Dims, HoldSixteenAxesAndNoMore) {
  Dims dims(std::vector<std::int64_t>(kMaxRank, 2));
  EXPECT_THROW(dims.push_back(2), ValueError);
  EXPECT_EQ(product(dims), 1 << kMaxRank);
  dims = {1, 2};
  EXPECT_EQ(dims, (Dims{1, 2}));
  EXPECT_NE(dims, (Dims{1, 2, 2}));
}

TEST(ContiguousStrides, AreInBytesAndCheckTheShape) {
  EXPECT_EQ(contiguous_strides(DType::kFloat32, {2, 3, 5}), (Dims{60, 20, 4}));
  EXPECT_EQ(contiguous_strides(DType::kFloat32, {}), Dims{});
  EXPECT_THROW(contiguous_strides(DType::kFloat32, {2, -3}), ValueError);
  EXPECT_THROW(contiguous_strides(DType::kFloat32, {std::int64_t{1} << 59, 4}), ValueError);
}

TEST(Views, AreMadeFromPointersAndRanges) {
  std::vector<std::int16_t> values(6);
  const View flat = values;
  EXPECT_EQ(flat.data(), values.data());
  EXPECT_EQ(flat.dtype(), DType::kInt16);
  EXPECT_EQ(flat.shape(), Dims{6});
  EXPECT_EQ(View(values, {2, 3}).strides(), (Dims{6, 2}));
  EXPECT_EQ(ConstView(values.data(), {}).size(), 1);
  EXPECT_EQ(ConstView(std::span(values).first(4)).size(), 4);
}

TEST(Views, RefuseAShapeThatDoesNotFit) {
  std::vector<float> values(6);
  EXPECT_THROW(View(values, {2, 4}), ValueError);
  EXPECT_THROW(View(values, {-2, -3}), ValueError);
  EXPECT_THROW(View(values.data(), DType::kFloat32, {2, 3}, Dims{4}), ValueError);
}

TEST(Views, GiveASpanOnlyOfRowMajorValuesOfThatType) {
  const Array array = Array::of(DType::kFloat32, {2, 2}, {1, 2, 3, 4});
  EXPECT_EQ(array.values<float>().size(), 4);
  EXPECT_EQ(array.values<float>()[2], 3);
  EXPECT_THROW(array.values<double>(), TypeError);
  EXPECT_THROW(Array(array, Layout::kTransposed).values<float>(), ValueError);
  EXPECT_THROW(array.relocated(array.data(), {DeviceType::kCuda}).values<float>(), ValueError);
}

}  // namespace
}  // namespace strew::test
