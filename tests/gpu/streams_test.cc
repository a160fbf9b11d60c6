// Streams, graphs and locks, from C++.
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <semaphore>
#include <thread>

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
      {.op = Operator::kSparseMean, .entries = 70'000, .rows = 3000, .order = Order::kSorted},
      {.op = Operator::kSparseSum, .entries = 9000, .overlap = Overlap::kData},
      {.op = Operator::kScatterElements, .entries = 3000, .rows = 100, .axis = 1},
      {.op = Operator::kGatherDot, .entries = 3000, .columns = 64},
      {.op = Operator::kSegmentMin, .entries = 9000, .rows = 3000, .columns = 1},
      {.op = Operator::kSparseMax, .entries = 9000, .positions = Positions::kArgOut},
      {.op = Operator::kSoftmax, .entries = 9000, .spread = Spread::kHot}};
  for (Case& recipe : cases) {
    recipe.bounds = Bounds::kDrop;
    recipe.strays = true;
    recipe.destination = Destination::kOut;
  }
  // Groups were checked when they were made.
  for (const Operator op : {Operator::kAdd, Operator::kLogSumExp, Operator::kSparseMean}) {
    cases.push_back({.op = op,
                     .entries = 9000,
                     .index_form = Form::kIds,
                     .id_form = Form::kIds,
                     .destination = Destination::kOut});
  }
  return cases;
}

TEST(GpuStreams, ACallWithNothingToCheckRunsOnItsStreamAndDoesNotWait) {
  for (const Case& recipe : waitless_cases()) {
    const Trial trial(build(recipe));
    const Snapshot before(trial.call());
    const DeviceCall call(trial.call());
    const ReadyCall ready = call.ready();
    ready.invoke();
    call.upload();
    TestStream stream;
    stream.hold();
    const Result result = ready.invoke({.stream = stream.handle});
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
    const ReadyCall ready = call.ready();
    TestStream stream;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    must(cudaStreamBeginCapture(stream.handle, cudaStreamCaptureModeGlobal));
    const Result result = ready.invoke({.stream = stream.handle});
    must(cudaStreamEndCapture(stream.handle, &graph));
    must(cudaGraphInstantiate(&executable, graph));
    for (const Order order : {Order::kShuffled, Order::kSorted, Order::kShuffled}) {
      ++recipe.seed;
      recipe.order = order;
      const Call fresh = build(recipe);
      for (const auto member : {&Call::data, &Call::indices, &Call::updates, &Call::segment_ids}) {
        const bool is_in_groups = recipe.id_form != Form::kArray &&
                                  (member == &Call::indices || member == &Call::segment_ids);
        if (captured.*member && !is_in_groups) (captured.*member)->assign(pack(*(fresh.*member)));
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

template <class Action>
testing::AssertionResult refuses_capture(const Action& action) {
  TestStream stream;
  must(cudaStreamBeginCapture(stream.handle, cudaStreamCaptureModeGlobal));
  const std::string error = error_of([&] { action(Context{.stream = stream.handle}); });
  cudaGraph_t graph = nullptr;
  must(cudaStreamEndCapture(stream.handle, &graph));
  must(cudaGraphDestroy(graph));
  return testing::AssertionResult(error.starts_with("ValueError: a CUDA graph cannot capture"))
         << error;
}

TEST(GpuStreams, ACallThatMustWaitRefusesCaptureAndLeavesItValid) {
  const std::vector<Case> cases = {
      {.bounds = Bounds::kRaise},
      {.bounds = Bounds::kWrap},
      {.op = Operator::kSparseSum, .bounds = Bounds::kDrop, .gives_num_segments = false},
      {.bounds = Bounds::kDrop, .use_locking = true}};
  for (const Case& recipe : cases) {
    const DeviceCall call(build(recipe));
    EXPECT_TRUE(refuses_capture([&](const Context& context) { call.invoke(context); }));
  }
}

TEST(GpuStreams, MakingGroupsRefusesCaptureAndLeavesItValid) {
  const Call host = build({.op = Operator::kSegmentSum});
  const DeviceCall call(host);
  EXPECT_TRUE(refuses_capture([&](const Context& context) {
    const Groups groups(call.place(*host.segment_ids),
                        {.num_segments = 10, .bounds = Bounds::kDrop}, context);
  }));
}

TEST(GpuStreams, GroupsServeManyThreadsAndOutliveTheirWork) {
  const Trial trial(build({.op = Operator::kSoftmax,
                           .entries = 70'000,
                           .rows = 3000,
                           .spread = Spread::kHot,
                           .id_form = Form::kIds}));
  const DeviceCall call(trial.call());
  std::array<TestStream, 4> streams;
  std::array<std::optional<Result>, 4> results;
  {
    const ReadyCall ready = call.ready();
    std::vector<std::jthread> threads;
    for (std::size_t i = 0; i < streams.size(); ++i) {
      threads.emplace_back([&, i] {
        for (int round = 0; round < 50; ++round)
          results[i] = ready.invoke({.stream = streams[i].handle});
      });
    }
  }
  // The Groups are gone, and other Groups may have their memory, while calls are still queued.
  DeviceCall(build({.op = Operator::kSoftmax, .entries = 70'000, .id_form = Form::kIds})).ready();
  for (std::size_t i = 0; i < streams.size(); ++i) {
    streams[i].finish();
    EXPECT_EQ(call.judge(trial, *results[i]), "");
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
  Call call = build({.op = Operator::kSparseSum});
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
