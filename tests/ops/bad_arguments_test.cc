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
  return segment_call(Operator::kSegmentSum, ones({3, 4}), ones_i64({5}), ones_i64({5}));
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
      Call call = is_segment(op) ? good_segments() : good_scatter();
      call.op = op;
      call.data = ones({3, 4}, dtype);
      call.updates = ones({5, 4}, dtype);
      call.out.reset();
      std::string reason = "data has dtype " + std::string(name(dtype)) + ", but must be ";
      reason += op == Operator::kSegmentSqrtn ? "a real float" : "real";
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
      error_of(segment_call(Operator::kSegmentSum, ones({3}), ones_i64({5, 1}), ones_i64({5, 1}))),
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
            start + "bounds that wrap need num_segments or out, to know where the end is");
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
  const Call into_zeros = with(good_scatter(), &Call::op, Operator::kScatterNd);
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
  EXPECT_EQ(error_of(call), "ValueError: gather_nd: shapes " + to_string(ten) + " and " +
                                to_string(ten) +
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

}  // namespace
}  // namespace strew::test
