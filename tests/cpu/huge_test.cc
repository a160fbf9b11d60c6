// Arrays past 2^31 elements and tables past 2^32 rows.
#include <algorithm>
#include <cstring>
#include <deque>

#include "support/check.h"
#include "support/cover.h"
#include "support/elements.h"
#include "support/reference.h"
#include "support/sparse_memory.h"

namespace strew::test {
namespace {

constexpr std::int64_t k2To31 = std::int64_t{1} << 31;
constexpr std::int64_t k2To32 = std::int64_t{1} << 32;

/// A row-major table of which only the given rows can be touched.
class HugeTable {
 public:
  HugeTable(DType dtype, const Dims& limits, std::int64_t columns, std::vector<std::int64_t> rows)
      : limits_(limits),
        rows_(std::move(rows)),
        memory_(product(limits) * columns * item_size(dtype)),
        view_(memory_.data(), dtype, limits + Dims{columns}),
        row_bytes_(columns * item_size(dtype)) {
    for (const std::int64_t row : rows_) memory_.open(row * row_bytes_, row_bytes_);
  }

  const View& view() const { return view_; }
  std::int64_t open_rows() const { return std::ssize(rows_); }

  /// Sets the open rows from a small table, or makes one of them.
  void store(const Array& small) const {
    for (std::int64_t i = 0; i < open_rows(); ++i) {
      std::memcpy(at(rows_[i]), &small.storage()[i * row_bytes_], row_bytes_);
    }
  }
  Array load() const {
    Array small(view_.dtype(), {open_rows(), view_.shape()[limits_.size()]});
    for (std::int64_t i = 0; i < open_rows(); ++i) {
      std::memcpy(&small.storage()[i * row_bytes_], at(rows_[i]), row_bytes_);
    }
    return small;
  }

  /// Indices into the small table, as indices into this one.
  Array translate(const Array& indices, DType dtype, const Dims& shape, Bounds strays) const {
    std::vector<std::int64_t> named;
    for (const std::int64_t index : indices.values<std::int64_t>()) named.push_back(rows_[index]);
    Random random(0);
    return spell_rows(named, limits_, shape, {.dtype = dtype, .strays = strays}, random);
  }

 private:
  std::byte* at(std::int64_t row) const {
    return static_cast<std::byte*>(memory_.data()) + row * row_bytes_;
  }

  Dims limits_;
  std::vector<std::int64_t> rows_;
  SparseMemory memory_;
  View view_;
  std::int64_t row_bytes_;
};

struct HugeShape {
  const char* label;
  Dims limits;
  std::int64_t columns;
  DType index_dtype;
};

std::string_view name(const HugeShape& shape) { return shape.label; }

class Huge : public testing::TestWithParam<HugeShape> {
 protected:
  /// Both ends, and the rows that a count cut to 31 or 32 bits would confuse with the first ones.
  static HugeTable table_of(DType dtype) {
    const std::int64_t height = product(GetParam().limits);
    std::vector<std::int64_t> rows = {0, 5, height / 2 + 77, height - 1};
    for (const std::int64_t row : {k2To31 - 1, k2To31 + 5, k2To32 - 1, k2To32, k2To32 + 5}) {
      if (row < height - 1) rows.push_back(row);
    }
    return {dtype, GetParam().limits, GetParam().columns, rows};
  }

  static Call small_call(Operator op, const HugeTable& table, std::int64_t entries) {
    return build({.op = op,
                  .dtype = table.view().dtype(),
                  .entries = entries,
                  .rows = table.open_rows(),
                  .columns = GetParam().columns,
                  .source_rows = table.open_rows(),
                  .spread = Spread::kHot,
                  .positions = is_segment(op) ? Positions::kReturned : Positions::kNone});
  }

  static std::vector<Setting> settings() {
    std::vector<Setting> all = every_planning(1);
    for (const Setting& setting : every_planning(3)) all.push_back(setting);
    for (const Isa isa : available_isas()) all.push_back({.workers = 2, .isa = isa});
    return all;
  }
};
INSTANTIATE_TEST_SUITE_P(
    Tables, Huge,
    testing::Values(HugeShape{"hundred_million_rows", {100'000'000}, 1, DType::kInt64},
                    HugeShape{"int32_rows_of_huge_offsets", {k2To31 - 9}, 5, DType::kInt32},
                    HugeShape{"just_under_2_to_32_rows", {k2To32 - 1}, 1, DType::kUInt32},
                    HugeShape{"exactly_2_to_32_rows", {k2To32}, 1, DType::kInt64},
                    HugeShape{"past_2_to_32_rows", {k2To32 + 100}, 3, DType::kInt64},
                    HugeShape{"three_int32_axes", {5, 32'768, 32'768}, 1, DType::kInt32}),
    kByName);

TEST_P(Huge, AScatterInPlaceTouchesOnlyItsRows) {
  const auto scatters = {std::pair{Operator::kAdd, &scatter_nd_add},
                         {Operator::kMax, &scatter_nd_max},
                         {Operator::kUpdate, &scatter_nd_update}};
  for (const DType dtype : {DType::kUInt8, DType::kFloat16, DType::kFloat32}) {
    const HugeTable table = table_of(dtype);
    for (const auto& [op, scatter] : scatters) {
      for (const auto& [entries, bounds] : {std::pair{20, Bounds::kWrap}, {1000, Bounds::kRaise}}) {
        const Call small = small_call(op, table, entries);
        const Array expected = reference(small);
        const Array indices = table.translate(*small.indices, GetParam().index_dtype,
                                              {entries, GetParam().limits.size()}, bounds);
        for (const Setting& setting : settings()) {
          Plan plan;
          Context context = setting.context();
          context.plan = &plan;
          table.store(*small.data);
          scatter(table.view(), indices, *small.updates, {table.view(), bounds}, context);
          ASSERT_EQ(difference(table.load(), expected), "") << to_string(small) << "\n" << plan;
          ASSERT_LT(plan.scratch_bytes, std::size_t{8} << 20) << to_string(small) << "\n" << plan;
        }
      }
    }
  }
}

TEST_P(Huge, GathersSegmentsAndDotsReadOnlyTheirRows) {
  using enum Operator;
  constexpr std::int64_t kEntries = 600;
  const int depth = GetParam().limits.size();
  for (const DType dtype : {DType::kUInt8, DType::kFloat32}) {
    const HugeTable table = table_of(dtype);
    for (const Operator op :
         {kGatherNd, kGather, kGatherElements, kGatherDot, kSparseSum, kSparseMax}) {
      if ((!is_nd(op) && depth > 1) || !accepts(op, dtype)) continue;
      Call call = small_call(op, table, kEntries);
      const Answer expected = reference(call);
      table.store(*call.data);
      call.indices = table.translate(*call.indices, GetParam().index_dtype,
                                     is_nd(op) ? Dims{kEntries, depth} : call.indices->shape(),
                                     Bounds::kRaise);
      ReadyCall ready(call);
      ready.data = table.view();
      for (const Setting& setting : settings()) {
        const Result result = ready.invoke(setting.context());
        ASSERT_EQ(difference(result, expected), "") << name(op) << " " << to_string(setting);
        if (call.return_arg) {
          ASSERT_EQ(difference(*result.positions, *expected.positions), "");
        }
      }
    }
  }
}

TEST_P(Huge, ScatterElementsInPlaceTouchesOnlyItsElements) {
  if (GetParam().limits.size() > 1) return;
  const HugeTable table = table_of(DType::kFloat32);
  for (const Reduce reduce : {Reduce::kAdd, Reduce::kMin, Reduce::kUpdate}) {
    Call call = small_call(Operator::kScatterElements, table, 700);
    call.reduce = reduce;
    const Array expected = reference(call);
    call.indices = table.translate(*call.indices, GetParam().index_dtype, call.indices->shape(),
                                   Bounds::kRaise);
    ReadyCall ready(call);
    ready.data = ready.out = table.view();
    for (const Setting& setting : settings()) {
      table.store(*call.data);
      ready.invoke(setting.context());
      ASSERT_EQ(difference(table.load(), expected), "") << to_string(setting);
    }
  }
}

TEST(HugeInput, SegmentsReachItsLastElementAlongEitherAxis) {
  constexpr std::int64_t kColumns = 1 << 16;
  constexpr std::int64_t kRows = k2To31 / kColumns + 2;
  const SparseMemory memory(kRows * kColumns);
  memory.open(0, kRows * kColumns)[kRows * kColumns - 3] = std::byte{7};
  const ConstView data(memory.data(), DType::kUInt8, {kRows, kColumns});
  for (const int axis : {0, 1}) {
    if (axis == 1 && !is_full_run()) break;
    const std::int64_t entries = data.shape()[axis];
    const std::int64_t others = data.shape()[1 - axis];
    std::optional<Tensor> positions;
    const Tensor most = segment_max(data, Array::full(DType::kInt32, {entries}, 0),
                                    {.axis = axis, .return_arg = &positions});
    const std::int64_t place = others - (axis == 0 ? 3 : 1);
    EXPECT_EQ(most.values<std::uint8_t>()[place], 7);
    EXPECT_EQ(std::ranges::count(most.values<std::uint8_t>(), 0), others - 1);
    EXPECT_EQ(positions->values<std::int64_t>()[place], entries - (axis == 0 ? 1 : 3));
  }
}

TEST(HugeInput, APositionMayPass2To31) {
  if (!is_full_run()) GTEST_SKIP() << "it reads 2^31 indices";
  constexpr std::int64_t kEntries = k2To31 + 9;
  const SparseMemory memory(kEntries);
  memory.open(0, kEntries)[k2To31 + 5] = std::byte{7};
  std::optional<Tensor> positions;
  const Tensor most = segment_max({memory.data(), DType::kUInt8, {kEntries}},
                                  Array::full(DType::kInt32, {}, 0).broadcast_to({kEntries}),
                                  {.num_segments = 1, .return_arg = &positions});
  EXPECT_EQ(numbers(most), std::vector{7.0});
  EXPECT_EQ(positions->values<std::int64_t>()[0], k2To31 + 5);
}

TEST(HugeOutput, ScatterNdSetsOnlyTheElementThatItNames) {
  const Tensor result = scatter_nd(Array::of(DType::kInt32, {1, 3}, {2, 0, 5}),
                                   Array::of(DType::kUInt8, {7}), {3, 32'768, 32'768});
  const std::span<std::uint8_t> values = result.values<std::uint8_t>();
  EXPECT_EQ(std::exchange(values[k2To31 + 5], 0), 7);
  EXPECT_EQ(values[0], 0);
  EXPECT_EQ(std::memcmp(values.data(), values.data() + 1, values.size() - 1), 0);
}

TEST(HugeOutput, GatherWritesEveryRow) {
  constexpr std::int64_t kColumns = 1 << 20;
  constexpr std::int64_t kEntries = k2To31 / kColumns + 2;
  const Call call = build({.op = Operator::kGatherNd,
                           .dtype = DType::kUInt8,
                           .entries = kEntries,
                           .rows = 3,
                           .columns = kColumns,
                           .index_dtype = DType::kInt32});
  const Tensor result = invoke(call);
  for (std::int64_t entry = 0; entry < kEntries; ++entry) {
    const std::int64_t row = call.indices->values<std::int32_t>()[entry];
    ASSERT_EQ(std::memcmp(&result.values<std::uint8_t>()[entry * kColumns],
                          &call.data->values<std::uint8_t>()[row * kColumns], kColumns),
              0)
        << "entry " << entry;
  }
}

TEST(HugeStrides, TheRowsOrColumnsOfEveryArrayMayBeGigabytesApart) {
  Random random(0);
  for (const Operator op : kAllOperators) {
    for (const int far_axis : {0, 1}) {
      const Call call = build({.op = op,
                               .reduce = Reduce::kMax,
                               .entries = 3,
                               .rows = 3,
                               .columns = 3,
                               .source_rows = 3,
                               .axis = random.between(0, 1),
                               .weights = Weights::kPerEntry,
                               .destination = Destination::kOut,
                               .positions = Positions::kArgOut});
      const Answer expected = reference(call);
      std::deque<SparseMemory> memories;
      const auto spread_out = [&](const Array& array) {
        const SparseMemory& memory = memories.emplace_back(3 * k2To32);
        for (int i = 0; i < 3; ++i) memory.open(i * k2To32, 24);
        Dims strides = array.shape();
        for (int axis = 0; axis < array.rank(); ++axis) {
          strides[axis] = axis == far_axis % array.rank() ? k2To32 : item_size(array.dtype());
        }
        View view(memory.data(), array.dtype(), array.shape(), strides);
        unpack(pack(array), view);
        return view;
      };
      const ReadyCall ready(call, {}, spread_out);
      for (const Setting& setting : every_planning(3)) {
        EXPECT_EQ(difference(ready.invoke(setting.context()), expected), "")
            << name(op) << " " << to_string(setting);
        if (call.arg_out) {
          EXPECT_EQ(difference(*ready.arg_out, *expected.positions), "") << name(op);
        }
      }
    }
  }
}

}  // namespace
}  // namespace strew::test
