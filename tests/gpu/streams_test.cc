// Streams, graphs and locks, from C++.
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <semaphore>

#include "cuda/device/runtime.h"
#include "cuda/on_device.h"
#include "support/errors.h"
#include "support/reference.h"

namespace strew::test {
namespace {

void must(cudaError_t status) { cuda::check(status, "serve a test"); }

/// A stream that does not keep in step with the default one, and whose work can be held back.
class TestStream {
 public:
  TestStream() { must(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking)); }
  TestStream(const TestStream&) = delete;
  TestStream& operator=(const TestStream&) = delete;
  ~TestStream() {
    cuda::dismiss(cudaStreamSynchronize(handle));
    cuda::dismiss(cudaStreamDestroy(handle));
  }

  /// Loading a kernel waits for all streams, so each must have run once before this.
  void hold() {
    const auto wait = [](void* self) {
      auto& stream = *static_cast<TestStream*>(self);
      stream.gave_up_ = !stream.gate_.try_acquire_for(std::chrono::seconds(20));
    };
    must(cudaLaunchHostFunc(handle, wait, this));
  }

  /// Lets the work run, and waits for it. Returns false if the host was stuck behind the hold.
  bool finish() {
    gate_.release();
    must(cudaStreamSynchronize(handle));
    return !gave_up_;
  }

  cudaStream_t handle = nullptr;

 private:
  std::counting_semaphore<> gate_{0};
  bool gave_up_ = false;
};

/// A call for each way to run one, none of which needs to wait.
std::vector<Case> waitless_cases() {
  std::vector<Case> cases = {
      {.op = Operator::kAdd, .entries = 200},
      {.op = Operator::kAdd, .entries = 70'000, .rows = 3000, .spread = Spread::kHot},
      {.op = Operator::kMax, .entries = 20'000, .rows = 3000, .columns = 1},
      {.op = Operator::kUpdate, .entries = 20'000, .rows = 3000},
      {.op = Operator::kGatherNd, .row_rank = 2, .layouts = {.data = Layout::kPaddedAxes}},
      {.op = Operator::kSegmentMean, .entries = 70'000, .rows = 3000, .order = Order::kSorted},
      {.op = Operator::kSegmentSum, .entries = 9000, .overlap = Overlap::kData}};
  for (Case& recipe : cases) {
    recipe.bounds = Bounds::kDrop;
    recipe.strays = true;
    recipe.destination = Destination::kOut;
  }
  return cases;
}

TEST(GpuStreams, ACallThatDropsRunsOnItsStreamAndDoesNotWait) {
  for (const Case& recipe : waitless_cases()) {
    const Trial trial(build(recipe));
    const Snapshot before(trial.call());
    const DeviceCall call(trial.call());
    call.invoke();
    call.upload();
    TestStream stream;
    stream.hold();
    const Tensor result = call.invoke({.stream = stream.handle});
    call.download();
    EXPECT_TRUE(before.is_intact()) << to_string(recipe);
    EXPECT_TRUE(stream.finish()) << to_string(recipe);
    EXPECT_EQ(call.judge(trial, result), "") << to_string(recipe);
  }
}

TEST(GpuStreams, AGraphReplaysACallOnNewIndicesAndValues) {
  for (Case recipe : waitless_cases()) {
    if (recipe.overlap != Overlap::kNone) continue;
    const Call captured = build(recipe);
    const DeviceCall call(captured);
    TestStream stream;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    must(cudaStreamBeginCapture(stream.handle, cudaStreamCaptureModeGlobal));
    const Tensor result = call.invoke({.stream = stream.handle});
    must(cudaStreamEndCapture(stream.handle, &graph));
    must(cudaGraphInstantiate(&executable, graph));
    for (const Order order : {Order::kShuffled, Order::kSorted, Order::kShuffled}) {
      ++recipe.seed;
      recipe.order = order;
      const Call fresh = build(recipe);
      for (const auto member : {&Call::data, &Call::indices, &Call::updates, &Call::segment_ids}) {
        if (captured.*member) (captured.*member)->assign(pack(*(fresh.*member)));
      }
      const Trial trial(captured);
      call.upload();
      must(cudaGraphLaunch(executable, stream.handle));
      stream.finish();
      EXPECT_EQ(call.judge(trial, result), "") << to_string(recipe);
    }
    must(cudaGraphExecDestroy(executable));
    must(cudaGraphDestroy(graph));
  }
}

TEST(GpuStreams, ACallThatMustWaitRefusesCaptureAndLeavesItValid) {
  const std::vector<Case> cases = {
      {.bounds = Bounds::kRaise},
      {.bounds = Bounds::kWrap},
      {.op = Operator::kSegmentSum, .bounds = Bounds::kDrop, .gives_num_segments = false},
      {.bounds = Bounds::kDrop, .use_locking = true}};
  for (const Case& recipe : cases) {
    const DeviceCall call(build(recipe));
    TestStream stream;
    must(cudaStreamBeginCapture(stream.handle, cudaStreamCaptureModeGlobal));
    const std::string error = error_of([&] { call.invoke({.stream = stream.handle}); });
    cudaGraph_t graph = nullptr;
    must(cudaStreamEndCapture(stream.handle, &graph));
    must(cudaGraphDestroy(graph));
    EXPECT_TRUE(error.starts_with("ValueError: a CUDA graph cannot capture")) << error;
  }
}

TEST(GpuStreams, ALockedCallWaitsForAnEarlierOneOnAnotherStream) {
  Call host = scatter_call(Operator::kAdd, float32s({1}), index_column({0}), float32s({2}));
  host.out = host.data;
  const DeviceCall call(host);
  const View data = call.place(*host.data);
  const auto locked = [&](auto scatter, const TestStream& stream) {
    scatter(data, call.place(*host.indices), call.place(*host.updates),
            ScatterOptions{data, Bounds::kDrop, true}, Context{.stream = stream.handle});
  };
  TestStream first;
  TestStream second;
  locked(scatter_nd_add, first);
  locked(scatter_nd_mul, first);
  must(cudaStreamSynchronize(first.handle));

  first.hold();
  locked(scatter_nd_add, first);
  locked(scatter_nd_mul, second);
  EXPECT_EQ(cudaStreamQuery(second.handle), cudaErrorNotReady);
  EXPECT_TRUE(first.finish());
  second.finish();
  call.download();
  EXPECT_EQ(numbers(*host.data), std::vector<double>{((1 + 2) * 2 + 2) * 2});
}

TEST(GpuStreams, LockedCallsOnOtherArraysRunSideBySide) {
  const Case recipe = {
      .bounds = Bounds::kDrop, .destination = Destination::kInPlace, .use_locking = true};
  const DeviceCall held(build(recipe));
  const DeviceCall free(build(recipe));
  held.invoke();
  TestStream first;
  TestStream second;
  first.hold();
  held.invoke({.stream = first.handle});
  free.invoke({.stream = second.handle});
  second.finish();
  EXPECT_TRUE(first.finish());
}

TEST(GpuMemory, AResultTooLargeIsAnErrorThatHarmsNoLaterCall) {
  Call call = build({.op = Operator::kSegmentSum});
  call.num_segments = std::int64_t{1} << 45;
  EXPECT_EQ(error_of([&] { DeviceCall(call).invoke(); }), "bad_alloc");
  EXPECT_TRUE(is_right_on_device({}));
}

TEST(NoGpuDeathTest, ACallSaysSo) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto call_without_a_gpu = [] {
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    try {
      invoke(build({}), {},
             [](const Array& array) { return array.relocated(array.storage().data(), kGpu); });
    } catch (const DeviceError& error) {
      std::cerr << error.what();
    }
    std::exit(0);
  };
  EXPECT_EXIT(call_without_a_gpu(), testing::ExitedWithCode(0), "CUDA could not find a GPU");
}

}  // namespace
}  // namespace strew::test
