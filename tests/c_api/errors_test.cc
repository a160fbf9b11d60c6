// What the C API refuses, and how it says so.
#include <gtest/gtest.h>

#include <thread>

#include "c_api/c_trial.h"
#include "support/trial.h"

namespace strew::test {
namespace {

std::string outcome(StrewStatus status) {
  constexpr std::array kNames = {"ok", "index", "value", "type", "memory", "device", "internal"};
  return kNames.at(status) + (status == STREW_OK ? "" : ": " + std::string(strew_last_error()));
}

/// A valid scatter_nd_add for a test to spoil.
class CErrors : public testing::Test {
 protected:
  /// "value: strew_scatter_nd_reduce: `text`".
  static std::string refusal(const std::string& text) {
    return "value: strew_scatter_nd_reduce: " + text;
  }

  std::string run() {
    const Snapshot before(call);
    const StrewStatus status = c_call.run(&context);
    EXPECT_TRUE(status == STREW_OK || before.is_intact());
    return outcome(status);
  }

  static Call with_out(Call call) {
    call.out = Array(DType::kFloat32, {4});
    return call;
  }

  const Call call = with_out(
      scatter_call(Operator::kAdd, float32s({1, 2, 3, 4}), index_column({3, 0}), float32s({5, 6})));
  CCall c_call = CCall(call);
  Bytes workspace = Bytes(1 << 16);
  StrewContext context = {sizeof context, 1, workspace.data(), workspace.size(), {}, {}, {}};
};

TEST_F(CErrors, ABadIndexIsNamedAndTheNextCallWorks) {
  call.indices->values<std::int64_t>()[1] = 4;
  EXPECT_EQ(run(), "index: scatter_nd_add: indices[1, 0] is 4, but axis 0 of data has size 4");
  c_call.options.bounds = STREW_BOUNDS_DROP;
  EXPECT_EQ(run(), "ok");
  EXPECT_EQ(numbers(*call.out), (std::vector<double>{1, 2, 3, 9}));
}

TEST_F(CErrors, EachThreadHasItsOwnMessage) {
  c_call.out.reset();
  EXPECT_EQ(run(), refusal("out is null"));
  std::thread([] {
    EXPECT_STREQ(strew_last_error(), "");
    EXPECT_EQ(strew_set_num_threads(-1), STREW_VALUE_ERROR);
  }).join();
  EXPECT_STREQ(strew_last_error(), "strew_scatter_nd_reduce: out is null");
}

TEST_F(CErrors, NullPointers) {
  EXPECT_EQ(outcome(c_call.query(nullptr, nullptr)),
            "value: strew_scatter_nd_reduce_query: needs is null");
  c_call.updates->data = nullptr;
  EXPECT_EQ(run(), "value: scatter_nd_add: updates has shape (2,), but no data");
  c_call.updates->shape = nullptr;
  EXPECT_EQ(run(), refusal("updates has 1 axes, but a null shape"));
  c_call.updates.reset();
  EXPECT_EQ(run(), refusal("updates is null"));
  context.workspace = nullptr;
  EXPECT_EQ(run(), refusal("the workspace is null"));
}

TEST_F(CErrors, OnlyTheFifteenDTypesPass) {
  int known = 0;
  for (int code = 0; code < 20; ++code) {
    for (int bits = 0; bits < 256; bits += 4) {
      for (const std::uint16_t lanes : {0, 1, 2}) {
        c_call.data->dtype = c_call.updates->dtype = c_call.out->dtype = {
            static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(bits), lanes};
        auto needs = sized<StrewNeeds>();
        const StrewStatus status = c_call.query(nullptr, &needs);
        ASSERT_TRUE(status == STREW_OK || status == STREW_TYPE_ERROR);
        known += status == STREW_OK;
      }
    }
  }
  EXPECT_EQ(known, 15);
}

TEST_F(CErrors, RanksSizesAndStrides) {
  c_call.data->strides = c_call.data->steps.begin();
  c_call.data->steps[0] = INT64_MAX / 8;
  EXPECT_EQ(run(), refusal("data has strides that reach past 2^63 bytes"));
  c_call.data->steps[0] = INT64_MIN;
  EXPECT_EQ(run(), refusal("data has strides that reach past 2^63 bytes"));
  c_call.data->sizes[0] = -1;
  EXPECT_EQ(run(), "value: scatter_nd_add: data would have shape (-1,), with a negative size");
  c_call.data->ndim = 17;
  EXPECT_EQ(run(), refusal("data has 17 axes, but the limit is 16"));
  c_call.data->ndim = -1;
  EXPECT_EQ(run(), refusal("data has -1 axes"));
}

TEST_F(CErrors, AQueryOfMoreThanAnyMemoryHolds) {
  auto needs = sized<StrewNeeds>();
  c_call.data->sizes[0] = c_call.out->sizes[0] = std::int64_t{1} << 48;
  EXPECT_EQ(c_call.query(nullptr, &needs), STREW_OK);
  c_call.data->sizes[0] = c_call.out->sizes[0] = std::int64_t{1} << 58;
  EXPECT_EQ(c_call.query(nullptr, &needs), STREW_VALUE_ERROR);
}

TEST_F(CErrors, TheStrideOfAnAxisWithOneElementIsIgnored) {
  c_call.indices->strides = c_call.indices->steps.begin();
  c_call.indices->steps[1] = INT64_MIN;
  EXPECT_EQ(run(), "ok");
}

TEST_F(CErrors, Devices) {
  c_call.updates->device = {STREW_DEVICE_CUDA_HOST, 0};
  EXPECT_EQ(run(), "ok");
  c_call.updates->device = {STREW_DEVICE_CUDA, 1};
  EXPECT_EQ(run(), "value: scatter_nd_add: updates is on GPU 1, but another array is on the CPU");
  c_call.updates->device = {8, 0};
  EXPECT_EQ(run(), refusal("updates is on neither the CPU nor a CUDA GPU (DLPack device type 8)"));

  for (CTensor* tensor : c_call.tensors()) tensor->device = {STREW_DEVICE_CUDA, 1000};
  auto needs = sized<StrewNeeds>();
  EXPECT_EQ(c_call.query(nullptr, &needs), STREW_DEVICE_ERROR);
}

TEST_F(CErrors, OptionsThatDoNotApply) {
  const auto with = [&](auto& field, auto value) {
    const auto old = std::exchange(field, value);
    std::string result = run();
    field = old;
    return result;
  };
  StrewOptions& options = c_call.options;
  EXPECT_EQ(with(options.axis, 1), refusal("axis is set, but does not apply"));
  EXPECT_EQ(with(options.batch_dims, 1), refusal("batch_dims is set, but does not apply"));
  EXPECT_EQ(with(options.weights, &*c_call.updates), refusal("weights is set, but does not apply"));
  EXPECT_EQ(with(options.fill.real, -0.0), refusal("fill is set, but does not apply"));
  EXPECT_EQ(with(options.return_arg, 1), refusal("return_arg is set, but arg_out is null"));
  EXPECT_EQ(with(options.bounds, 3), refusal("bounds is 3, which is none of STREW_BOUNDS_*"));
  for (const int reduce : {-1, int{STREW_REDUCE_MEAN}, 10}) {
    EXPECT_EQ(with(c_call.reduce, reduce), refusal("reduce is " + std::to_string(reduce) +
                                                   ", which this operator does not have"));
  }
  c_call.op = Operator::kGatherNd;
  options.fill = {1, 0, 1, 0};
  EXPECT_EQ(run(), "value: strew_gather_nd: fill is given in more than one form");
}

TEST_F(CErrors, StructsOfOtherSizes) {
  struct {
    StrewContext known;
    std::int64_t added;
  } later = {context, 0};
  later.known.size = sizeof later;
  EXPECT_EQ(outcome(c_call.run(&later.known)), "ok");
  later.added = 1;
  EXPECT_EQ(outcome(c_call.run(&later.known)),
            refusal("context sets a field that this version of strew does not have"));

  for (const std::uint32_t size : {0U, 8U, ~0U}) {
    c_call.options.size = size;
    EXPECT_EQ(run(), refusal("options->size is " + std::to_string(size) +
                             ", but must be the size of the struct, 72"));
  }
  StrewNeeds needs = {};
  EXPECT_EQ(c_call.query(nullptr, &needs), STREW_VALUE_ERROR);
}

TEST_F(CErrors, OverlapOtherThanInPlace) {
  c_call.out->data = c_call.data->data;
  EXPECT_EQ(run(), "ok");
  EXPECT_EQ(numbers(*call.data), (std::vector<double>{7, 2, 3, 9}));
  c_call.updates->data = c_call.data->data;
  EXPECT_EQ(run().substr(0, 49), "value: scatter_nd_add: updates overlaps an output");
}

TEST_F(CErrors, AnArrayInTheWorkspace) {
  for (CTensor* tensor : c_call.tensors()) {
    void* const data = std::exchange(tensor->data, &workspace[512]);
    EXPECT_TRUE(run().ends_with("overlaps the workspace")) << strew_last_error();
    tensor->data = data;
  }
}

const Case kNeedsWorkspace = {.entries = 40'000, .rows = 5000, .columns = 64};

TEST(CWorkspace, OneThatIsTooSmallIsRefused) {
  for (const double share : {0.0, 1e-4}) {
    const CVerdict verdict =
        try_from_c(build_for_c(kNeedsWorkspace), {.workers = 4, .workspace_share = share});
    EXPECT_EQ(verdict.status, STREW_VALUE_ERROR);
    EXPECT_EQ(verdict.fault, "");
  }
}

TEST(CExceptions, OneFromThePoolBecomesAStatus) {
  struct : ThreadPool {
    void parallel_for(int /*count*/, Task /*task*/, void* /*state*/) override { throw 1; }
  } pool;
  EXPECT_EQ(try_from_c(build_for_c(kNeedsWorkspace), {4, &pool}).status, STREW_INTERNAL_ERROR);
}

}  // namespace
}  // namespace strew::test
