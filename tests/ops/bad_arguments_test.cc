// Every other error, with its message. error_of() also checks that nothing was written.
#include "support/check.h"
#include "support/elements.h"
#include "support/errors.h"

// AddressSanitizer would otherwise end the process where malloc returns null.
extern "C" const char* __asan_default_options() { return "allocator_may_return_null=1"; }

namespace strew::test {
namespace {

constexpr std::int64_t k2To62 = std::int64_t{1} << 62;

Array ones(const Dims& shape, DType dtype = DType::kFloat32) {
  return Array::full(dtype, shape, 1);
}
Array ones_i64(const Dims& shape) { return ones(shape, DType::kInt64); }

/// Valid calls on a table of shape (3, 4), with five entries, for a test to spoil.
Call good_scatter() {
  Call call = scatter_call(Operator::kAdd, ones({3, 4}), ones_i64({5, 1}), ones({5, 4}));
  call.out = call.data;
  return call;
}
Call good_gather() {
  return {.op = Operator::kGatherNd, .data = ones({3, 4}), .indices = ones_i64({5, 1})};
}
Call good_segments() {
  return sparse_call(Operator::kSparseSum, ones({3, 4}), ones_i64({5}), ones_i64({5}));
}

template <class Field, class Value>
Call with(Call call, Field Call::*field, const Value& value) {
  call.*field = value;
  return call;
}

TEST(BadArguments, TheGoodCallsAreGood) {
  for (const Call& call : {good_scatter(), good_gather(), good_segments()}) {
    EXPECT_TRUE(is_right(Trial(call), {Setting{}}));
  }
}

TEST(BadArguments, ValuesOfTwoDtypes) {
  EXPECT_EQ(error_of(with(good_scatter(), &Call::updates, ones({5, 4}, DType::kFloat64))),
            "TypeError: scatter_nd_add: updates has dtype float64, but data has float32");
  EXPECT_EQ(error_of(with(good_scatter(), &Call::out, ones({3, 4}, DType::kInt32))),
            "TypeError: scatter_nd_add: out has dtype int32, but the result has float32");
  EXPECT_EQ(error_of(with(good_segments(), &Call::weights, ones({5}, DType::kFloat64))),
            "TypeError: sparse_segment_sum: weights has dtype float64, but data has float32");
  const Call halves = with(good_segments(), &Call::data, ones({3, 4}, DType::kFloat16));
  EXPECT_EQ(error_of(with(halves, &Call::weights, ones({5}, DType::kBFloat16))),
            "TypeError: sparse_segment_sum: weights has dtype bfloat16, but data has float16");
  const Call bytes = with(good_segments(), &Call::data, ones({3, 4}, DType::kInt8));
  EXPECT_EQ(error_of(with(bytes, &Call::out, ones({2, 4}, DType::kInt8))),
            "TypeError: sparse_segment_sum: out has dtype int8, but the result has int64");
}

TEST(BadArguments, ADtypeThatTheOperatorDoesNotTake) {
  for (const Operator op : kAllOperators) {
    for (const DType dtype : kAllDTypes) {
      if (accepts(op, dtype)) continue;
      Call call = build({.op = op});
      for (std::optional<Array>* values : {&call.data, &call.updates}) {
        if (*values) *values = ones((*values)->shape(), dtype);
      }
      std::string reason = op == Operator::kGatherDot ? "a" : "data";
      reason += " has dtype " + std::string(name(dtype)) + ", but must be ";
      reason += accepts(op, DType::kInt32) ? "real" : "a real float";
      if (op == Operator::kSub) reason = "bool values cannot be subtracted";
      EXPECT_EQ(error_of(call), "TypeError: " + std::string(name(op)) + ": " + reason);
    }
  }
}

TEST(BadArguments, WeightsOnWhatIsNotARealFloat) {
  for (const DType dtype : {DType::kBool, DType::kInt32, DType::kComplex64}) {
    const Call call = with(good_segments(), &Call::data, ones({3, 4}, dtype));
    EXPECT_EQ(error_of(with(call, &Call::weights, ones({5}, dtype))),
              "TypeError: sparse_segment_sum: data has dtype " + std::string(name(dtype)) +
                  ", but must be a real float to take weights");
  }
}

TEST(BadArguments, IndicesThatAreNotIntegers) {
  for (const DType dtype : {DType::kBool, DType::kFloat16, DType::kFloat64, DType::kComplex64}) {
    const std::string reason = " must be integers, but has dtype " + std::string(name(dtype));
    EXPECT_EQ(error_of(with(good_scatter(), &Call::indices, ones({5, 1}, dtype))),
              "TypeError: scatter_nd_add: indices" + reason);
    EXPECT_EQ(error_of(with(good_gather(), &Call::indices, ones({5, 1}, dtype))),
              "TypeError: gather_nd: indices" + reason);
    EXPECT_EQ(error_of(with(good_segments(), &Call::indices, ones({5}, dtype))),
              "TypeError: sparse_segment_sum: indices" + reason);
    EXPECT_EQ(error_of(with(good_segments(), &Call::segment_ids, ones({5}, dtype))),
              "TypeError: sparse_segment_sum: segment_ids" + reason);
  }
}

TEST(BadArguments, NdShapes) {
  EXPECT_EQ(error_of(with(good_scatter(), &Call::indices, ones_i64({}))),
            "ValueError: scatter_nd_add: indices has shape (), but needs a last axis for its "
            "coordinates");
  EXPECT_EQ(error_of(with(good_gather(), &Call::indices, ones_i64({5, 3}))),
            "ValueError: gather_nd: indices of shape (5, 3) has 3 coordinates per entry, but data "
            "has only 2 axes to index");
  for (const Dims& shape : {Dims{4, 5}, Dims{4}, Dims{1, 4}, Dims{5, 1}, Dims{5, 4, 1}}) {
    EXPECT_EQ(error_of(with(good_scatter(), &Call::updates, ones(shape))),
              "ValueError: scatter_nd_add: updates has shape " + to_string(shape) +
                  ", but indices of shape (5, 1) into data of shape (3, 4) need (5, 4)");
  }
  // A scalar stands for a batch of updates only.
  EXPECT_EQ(error_of(scatter_call(Operator::kAdd, ones({3, 4}), ones_i64({1}), ones({}))),
            "ValueError: scatter_nd_add: updates has shape (), but indices of shape (1,) into data "
            "of shape (3, 4) need (4,)");
}

TEST(BadArguments, BatchDims) {
  for (const int batch_dims : {-1, 2}) {
    EXPECT_EQ(error_of(with(good_gather(), &Call::batch_dims, batch_dims)),
              "ValueError: gather_nd: batch_dims is " + std::to_string(batch_dims) +
                  ", but data has shape (3, 4) and indices (5, 1)");
  }
  EXPECT_EQ(error_of(with(good_gather(), &Call::batch_dims, 1)),
            "ValueError: gather_nd: batch_dims is 1, but data of shape (3, 4) and indices of shape "
            "(5, 1) differ on those axes");
}

TEST(BadArguments, AFillThatTheDtypeCannotHold) {
  Call call = with(good_gather(), &Call::data, ones({3, 4}, DType::kUInt8));
  call.bounds = Bounds::kDrop;
  for (const double fill : {-1.0, 0.5, 256.0}) {
    EXPECT_EQ(error_of(with(call, &Call::fill, fill)),
              "ValueError: gather_nd: fill has no exact value in uint8");
  }
}

TEST(BadArguments, SegmentShapes) {
  const std::string start = "ValueError: sparse_segment_sum: ";
  EXPECT_EQ(error_of(with(good_segments(), &Call::data, ones({}))),
            start + "data has shape (), but needs an axis to index");
  EXPECT_EQ(
      error_of(with(good_segments(), &Call::segment_ids, ones_i64({4}))),
      start + "indices has shape (5,) and segment_ids (4,), but they must be 1-D and equally long");
  EXPECT_EQ(
      error_of(sparse_call(Operator::kSparseSum, ones({3}), ones_i64({5, 1}), ones_i64({5, 1}))),
      start +
          "indices has shape (5, 1) and segment_ids (5, 1), but they must be 1-D and equally long");
  for (const Dims& shape : {Dims{}, Dims{4}, Dims{5, 2}, Dims{5, 1}, Dims{5, 4, 1}}) {
    EXPECT_EQ(error_of(with(good_segments(), &Call::weights, ones(shape))),
              start + "weights has shape " + to_string(shape) +
                  ", but needs one row for each of 5 indices, and any further axes must match "
                  "those of data, of shape (3, 4)");
  }
}

TEST(BadArguments, NumSegments) {
  const std::string start = "ValueError: sparse_segment_sum: ";
  EXPECT_EQ(error_of(with(good_segments(), &Call::num_segments, -1)),
            start + "num_segments is -1, but must not be negative");
  EXPECT_EQ(error_of(with(with(good_segments(), &Call::out, ones({2, 4})), &Call::num_segments, 3)),
            start + "num_segments is 3, but out has shape (2, 4)");
  EXPECT_EQ(error_of(with(good_segments(), &Call::bounds, Bounds::kWrap)),
            start + "bounds that wrap need num_segments, to know where the end is");
  for (const DType dtype : {DType::kInt64, DType::kUInt64}) {
    const Call call = with(good_segments(), &Call::segment_ids, ones({5}, dtype));
    write_integer(dtype, call.segment_ids->storage().data(),
                  dtype == DType::kInt64 ? INT64_MAX : -1);
    EXPECT_EQ(error_of(call), start + "the largest of segment_ids is too large");
  }
}

TEST(BadArguments, SizesThatOverflow) {
  EXPECT_EQ(
      error_of(with(good_segments(), &Call::num_segments, k2To62)),
      "ValueError: sparse_segment_sum: the result of shape (4611686018427387904, 4) is too large");
  const Call into_zeros =
      with(with(good_scatter(), &Call::op, Operator::kScatterNd), &Call::out, std::nullopt);
  EXPECT_EQ(error_of(with(into_zeros, &Call::shape, Dims{k2To62, 4})),
            "ValueError: scatter_nd: the result of shape (4611686018427387904, 4) is too large");
  EXPECT_EQ(error_of(with(into_zeros, &Call::shape, Dims{-3, 4})),
            "ValueError: scatter_nd: the result would have shape (-3, 4), with a negative size");

  const float value = 0;
  const ConstView broadcast(&value, DType::kFloat32, {k2To62, 4}, {0, 0});
  EXPECT_EQ(error_of([&] {
              gather_nd(broadcast, ones_i64({1, 1}));
            }),
            "ValueError: gather_nd: data of shape (4611686018427387904, 4) is too large");
}

TEST(BadArguments, AResultOfTooManyAxes) {
  const Dims ten(std::vector<std::int64_t>(10, 1));
  const Call call = {.op = Operator::kGatherNd, .data = ones(ten), .indices = ones_i64(ten)};
  EXPECT_EQ(error_of(call), "ValueError: gather_nd: shapes " + to_string(slice(ten, 0, 9)) +
                                " and " + to_string(ten) +
                                " call for an array of 18 axes, but the limit is 16");
}

TEST(BadArguments, AResultThatNoMemoryCanHold) {
  EXPECT_EQ(error_of(with(good_segments(), &Call::num_segments, std::int64_t{1} << 56)),
            "bad_alloc");

  struct NoResults : ResultSource {
    void* allocate(DType, const Dims&, Device, bool) override { throw std::bad_alloc(); }
  } no_results;
  EXPECT_EQ(error_of(good_gather(), {.results = &no_results}), "bad_alloc");
}

TEST(BadArguments, OutOfTheWrongShape) {
  EXPECT_EQ(error_of(with(good_scatter(), &Call::out, ones({4, 3}))),
            "ValueError: scatter_nd_add: out has shape (4, 3), but the result has (3, 4)");
  EXPECT_EQ(error_of(with(good_gather(), &Call::out, ones({20}))),
            "ValueError: gather_nd: out has shape (20,), but the result has (5, 4)");
  EXPECT_EQ(error_of(with(good_segments(), &Call::out, ones({}))),
            "ValueError: sparse_segment_sum: out has shape (), but the result has (2, 4)");
}

TEST(BadArguments, OutThatMayOverlapItself) {
  const Call call = good_scatter();
  const Array memory = ones({100});
  for (const Dims& strides :
       {Dims{0, 4}, Dims{16, 0}, Dims{4, 4}, Dims{15, 4}, Dims{-12, 4}, Dims{16, 2}}) {
    const View out(&memory.values<float>()[50], DType::kFloat32, {3, 4}, strides);
    EXPECT_EQ(error_of([&] { scatter_nd_add(*call.data, *call.indices, *call.updates, {out}); }),
              "ValueError: scatter_nd_add: out, of shape (3, 4) and byte strides " +
                  to_string(strides) + ", may overlap itself");
  }
  EXPECT_EQ(difference(memory, ones({100})), "");
}

TEST(BadArguments, AViewWithoutDataOrOnAnotherDevice) {
  const Array data = ones({3, 4});
  EXPECT_EQ(error_of([&] {
              gather_nd(data, {nullptr, DType::kInt64, {5, 1}});
            }),
            "ValueError: gather_nd: indices has shape (5, 1), but no data");
  EXPECT_EQ(gather_nd(data, {nullptr, DType::kInt64, {0, 1}}).shape(), (Dims{0, 4}));
  const Array indices = ones_i64({5, 1});
  EXPECT_EQ(error_of([&] {
              gather_nd(data, indices.relocated(indices.data(), {DeviceType::kCuda, 1}));
            }),
            "ValueError: gather_nd: indices is on GPU 1, but another array is on the CPU");
}

TEST(BadArguments, AContextThatMakesNoSense) {
  EXPECT_EQ(error_of(good_scatter(), {.workers = -2}),
            "ValueError: scatter_nd_add: the context has -2 workers");
  for (const Machine& machine :
       {Machine{.cores = 0}, Machine{.l2_bytes = 0}, Machine{.vector_bytes = -1}}) {
    EXPECT_EQ(
        error_of(good_scatter(), {.machine = &machine}),
        "ValueError: scatter_nd_add: the cores, caches and vectors of a machine must be positive");
  }
}

Call good_dense_segments() {
  return segment_call(Operator::kSegmentMax, ones({5, 4}), ones_i64({5}));
}
Call good_elements() {
  return scatter_call(Operator::kScatterElements, ones({3, 4}), ones_i64({5, 4}), ones({5, 4}));
}
Call good_dot() {
  return {.op = Operator::kGatherDot,
          .data = ones({3, 4}),
          .indices = ones_i64({5}),
          .updates = ones({2, 4}),
          .segment_ids = ones_i64({5})};
}

TEST(BadArguments, AnAxisThatDataDoesNotHave) {
  for (const Operator op : kAllOperators) {
    if (!has_axis(op)) continue;
    for (const int axis : {2, -3, INT32_MAX, INT32_MIN}) {
      EXPECT_EQ(error_of(with(build({.op = op, .entries = 10}), &Call::axis, axis)),
                "ValueError: " + std::string(name(op)) + ": axis is " + std::to_string(axis) +
                    ", but data has shape (10, 8)");
    }
  }
}

TEST(BadArguments, IdsThatDoNotRunAlongTheAxis) {
  for (const Dims& shape : {Dims{}, Dims{4}, Dims{6}, Dims{5, 1}}) {
    EXPECT_EQ(error_of(with(good_dense_segments(), &Call::segment_ids, ones_i64(shape))),
              "ValueError: segment_max: segment_ids has shape " + to_string(shape) +
                  ", but must be 1-D and as long as axis 0 of data, of shape (5, 4)");
  }
}

TEST(BadArguments, AFillForEmptySegmentsThatTheDtypeCannotHold) {
  const Call call = with(good_dense_segments(), &Call::data, ones({5, 4}, DType::kInt8));
  EXPECT_EQ(error_of(with(call, &Call::fill, 128)),
            "ValueError: segment_max: fill has no exact value in int8");
}

TEST(BadArguments, WeightsForAMaxOrMin) {
  const Call call = with(good_segments(), &Call::op, Operator::kSparseMin);
  EXPECT_EQ(error_of(with(call, &Call::weights, ones({5}))),
            "ValueError: sparse_segment_min: a max or a min takes no weights");
}

TEST(BadArguments, PositionsOfWhatIsNoMaxOrMin) {
  for (const Operator op : kAllOperators) {
    const Call call = build({.op = op, .destination = Destination::kOut});
    const bool can_ask = is_segment(op) || (is_scatter(op) && op != Operator::kScatterNd);
    if (!can_ask || has_positions(call.reduction())) continue;
    const std::string error =
        "ValueError: " + std::string(name(op)) + ": only a max or a min has positions to return";
    EXPECT_EQ(error_of(with(call, &Call::return_arg, true)), error);
    EXPECT_EQ(error_of(with(call, &Call::arg_out, ones_i64(call.out->shape()))), error);
  }
}

TEST(BadArguments, ArgOut) {
  const std::string start = "segment_max: arg_out";
  const Call call = good_dense_segments();
  EXPECT_EQ(error_of(with(call, &Call::arg_out, ones({2, 4}, DType::kInt32))),
            "TypeError: " + start + " has dtype int32, but the result has int64");
  EXPECT_EQ(error_of(with(call, &Call::arg_out, ones_i64({2}))),
            "ValueError: " + start + " has shape (2,), but the result has (2, 4)");
  EXPECT_EQ(
      error_of(with(call, &Call::arg_out, ones_i64({1, 4}).broadcast_to({2, 4}))),
      "ValueError: " + start + ", of shape (2, 4) and byte strides (0, 8), may overlap itself");
  Call both = with(with(call, &Call::out, ones({2, 4})), &Call::arg_out, ones_i64({2, 4}));
  Array::overlap(*both.out, *both.arg_out, 24);
  EXPECT_EQ(error_of(both), "ValueError: " + start + " overlaps out");
}

TEST(BadArguments, AFailedCallLeavesReturnArgAlone) {
  std::optional<Tensor> positions;
  EXPECT_THROW(segment_max(ones({2}), int64s({0, -1}), {.return_arg = &positions}), IndexError);
  EXPECT_FALSE(positions.has_value());
}

TEST(BadArguments, ElementShapes) {
  for (const Operator op : {Operator::kScatterElements, Operator::kGatherElements}) {
    for (const Dims& shape : {Dims{5}, Dims{5, 5}, Dims{5, 4, 1}}) {
      EXPECT_EQ(
          error_of(with(with(good_elements(), &Call::op, op), &Call::indices, ones_i64(shape))),
          "ValueError: " + std::string(name(op)) + ": indices has shape " + to_string(shape) +
              ", but needs the rank of data, of shape (3, 4), and must be no larger except on axis "
              "0");
    }
  }
  EXPECT_EQ(error_of(with(good_elements(), &Call::updates, ones({5, 3}))),
            "ValueError: scatter_elements: updates has shape (5, 3), but indices of shape (5, 4) "
            "into data of shape (3, 4) need (5, 4)");
}

TEST(BadArguments, AReductionThatTheDtypeDoesNotHave) {
  for (const auto& [reduce, dtype] : {std::pair{Reduce::kSub, DType::kBool},
                                      {Reduce::kMul, DType::kComplex64},
                                      {Reduce::kMax, DType::kComplex128}}) {
    Call call =
        scatter_call(Operator::kScatterElements, ones({3}, dtype), ones_i64({5}), ones({5}, dtype));
    call.reduce = reduce;
    EXPECT_TRUE(error_of(call).starts_with("TypeError: scatter_elements: ")) << name(dtype);
  }
}

TEST(BadArguments, GatherDot) {
  EXPECT_EQ(error_of(good_dot()), "no error");
  EXPECT_EQ(error_of(with(good_dot(), &Call::updates, ones({2, 4}, DType::kFloat64))),
            "TypeError: gather_dot: b has dtype float64, but a has float32");
  EXPECT_EQ(error_of(with(good_dot(), &Call::segment_ids, ones_i64({4}))),
            "ValueError: gather_dot: a_indices has shape (5,) and b_indices (4,), but they must be "
            "1-D and equally long");
  for (const Dims& shape : {Dims{2}, Dims{2, 5}, Dims{2, 1, 4}}) {
    EXPECT_EQ(error_of(with(good_dot(), &Call::updates, ones(shape))),
              "ValueError: gather_dot: a has shape (3, 4) and b " + to_string(shape) +
                  ", but their rows need one shape, with at least one axis");
  }
  EXPECT_EQ(error_of(with(good_dot(), &Call::out, ones({5, 4}))),
            "ValueError: gather_dot: out has shape (5, 4), but the result has (5,)");
}

TEST(BadArguments, GroupsThatDoNotFitTheCall) {
  const Grouped two_segments = {Form::kIds};
  const Call dense = with(good_dense_segments(), &Call::grouped_ids, two_segments);
  EXPECT_EQ(error_of(with(dense, &Call::segment_ids, ones_i64({4}))),
            "ValueError: segment_max: segment_ids has shape (4,), but must be 1-D and as long as "
            "axis 0 of data, of shape (5, 4)");
  EXPECT_EQ(
      error_of(with(dense, &Call::num_segments, 3)),
      "ValueError: segment_max: num_segments is 3, but segment_ids is a Groups of 2 segments");
  EXPECT_EQ(error_of(with(dense, &Call::out, ones({3, 4}))),
            "ValueError: segment_max: out has shape (3, 4), but the result has (2, 4)");

  // Offsets that run past the data.
  const Call by_offsets = with(dense, &Call::grouped_ids, Grouped{Form::kOffsets});
  EXPECT_TRUE(error_of(with(by_offsets, &Call::segment_ids, int64s({0, 2, 6})))
                  .starts_with("ValueError: segment_max: segment_ids has shape (6,)"));

  const std::string table = ", but must index data of shape (3, 4) from axis 0";
  EXPECT_EQ(
      error_of(with(good_segments(), &Call::grouped_indices, Grouped{Form::kIds, {4}})),
      "ValueError: sparse_segment_sum: indices is a Groups whose segments have shape (4,)" + table);
  EXPECT_EQ(
      error_of(
          with(good_segments(), &Call::grouped_indices, Grouped{Form::kIds, {.compact = true}})),
      "ValueError: sparse_segment_sum: indices is a compact Groups whose segments have shape (1,)" +
          table);
  const Call by_coords = with(good_gather(), &Call::indices, ones_i64({5, 2}));
  EXPECT_EQ(error_of(with(by_coords, &Call::grouped_indices, Grouped{Form::kCoords, {}, {3, 3}})),
            "ValueError: gather_nd: indices is a Groups whose segments have shape (3, 3)" + table);
}

TEST(BadArguments, GroupsOnAnotherDevice) {
  const Array data = ones({5});
  const Groups groups(ones_i64({5}));
  EXPECT_EQ(error_of([&] {
              segment_sum(data.relocated(data.data(), {DeviceType::kCuda, 0}), groups);
            }),
            "ValueError: segment_sum: segment_ids is on the CPU, but another array is on GPU 0");
}

}  // namespace
}  // namespace strew::test
