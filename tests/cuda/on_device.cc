#include "cuda/on_device.h"

#include <algorithm>
#include <exception>
#include <set>

#include "cuda/device.h"
#include "ops/gpu_backend.h"

namespace strew::test {
namespace {

/// Sets the back end's tuning for a scope.
class Scaled {
 public:
  explicit Scaled(Scale scale) {
    if (scale == Scale::kUsual) return;
    tuning_.most_rescanned_indices = 0;
    tuning_.private_table_bytes = tuning_.hot_rows_bytes = 0;
    tuning_.most_rows_per_span = tuning_.most_free_winners = 0;
    tuning_.slab_blocks = 2;
    tuning_.most_entries_sorted_in_one_launch = 0;
    if (scale == Scale::kHuge) tuning_.most_narrow_rows = 0;
  }
  Scaled(const Scaled&) = delete;
  Scaled& operator=(const Scaled&) = delete;
  ~Scaled() { tuning_ = {}; }

 private:
  plan::GpuTuning& tuning_ = static_cast<ops::GpuBackend&>(ops::cuda_backend()).tuning;
};

class JunkMemory : public ScratchSource, public ResultSource {
 public:
  void* acquire(std::size_t bytes) override {
    held_bytes += bytes;
    peak_bytes = std::max(peak_bytes, held_bytes);
    return junk(bytes);
  }

  void release(void* /*memory*/, std::size_t bytes) noexcept override { held_bytes -= bytes; }

  void* allocate(DType dtype, const Dims& shape, Device /*device*/, bool /*zeroed*/) override {
    return junk(product(shape) * item_size(dtype));
  }

  std::size_t peak_bytes = 0;
  std::size_t held_bytes = 0;

 private:
  void* junk(std::size_t bytes) {
    void* memory = blocks_.emplace_back(device_memory(bytes)).get();
    copy_bytes(memory, Bytes(bytes, std::byte{0x5a}).data(), bytes);
    return memory;
  }

  std::vector<std::shared_ptr<std::byte>> blocks_;
};

std::string fault_of(const Trial& trial, const DeviceCall& call, Strategy strategy, Plan& plan) {
  JunkMemory memory;
  const Tensor result =
      call.invoke({.scratch = &memory, .results = &memory, .strategy = strategy, .plan = &plan});
  std::string fault = call.judge(trial, result);
  if (memory.held_bytes != 0) fault += " [scratch was not released]";
  // The copy of an input that overlaps `out` may briefly hold a description of its strides too.
  if (memory.peak_bytes > plan.scratch_bytes + sizeof(Problem) + 256) {
    fault += " [the call took more scratch than its plan states]";
  }
  return fault;
}

}  // namespace

std::vector<GpuSetting> every_gpu_setting() {
  using enum Strategy;
  std::vector<GpuSetting> settings;
  for (const Scale scale : {Scale::kUsual, Scale::kLarge, Scale::kHuge}) {
    for (const Strategy strategy :
         {kAuto, kFullLoad, kGrid, kSplitByIndex, kOwnedRows, kPrivateCopies}) {
      settings.push_back({strategy, scale});
    }
  }
  return settings;
}

DeviceCall::DeviceCall(const Call& call) : call_(call) {
  for (const Array& array : call.arrays()) {
    const std::span<std::byte> storage = array.storage();
    blocks_.try_emplace(storage.data(), device_memory(storage.size()), storage.size());
  }
  upload();
}

View DeviceCall::place(const Array& array) const {
  return array.relocated(blocks_.at(array.storage().data()).first.get(), kGpu);
}

Tensor DeviceCall::invoke(const Context& context) const {
  return test::invoke(call_, context, [this](const Array& array) { return place(array); });
}

Plan DeviceCall::plan(Strategy strategy) const {
  return explain([this](const Context& context) { invoke(context); }, {.strategy = strategy});
}

void DeviceCall::upload() const {
  for (const auto& [host, block] : blocks_) copy_bytes(block.first.get(), host, block.second);
}

void DeviceCall::download() const {
  for (const auto& [host, block] : blocks_) copy_bytes(host, block.first.get(), block.second);
}

std::string DeviceCall::judge(const Trial& trial, const Tensor& result) const {
  if (result.device() != kGpu) return "the result is not on the device";
  download();
  if (call_.out) {
    return result.data() == place(*call_.out).data() ? trial.judge(*call_.out)
                                                     : "the result is not `out`";
  }
  const Array copy(result.dtype(), result.shape());
  copy_bytes(copy.data(), result.data(), result.size() * item_size(result.dtype()));
  return trial.judge(copy);
}

testing::AssertionResult is_right_on_device(const Trial& trial,
                                            const std::vector<GpuSetting>& settings) {
  const DeviceCall call(trial.call());
  std::set<std::pair<Strategy, Scale>> tried;
  for (const GpuSetting& setting : settings) {
    const Scaled scaled(setting.scale);
    Plan plan;
    std::string fault;
    try {
      call.upload();
      // A strategy that cannot serve the call gives way to one that may have had its turn.
      if (!tried.emplace(call.plan(setting.strategy).strategy, setting.scale).second) continue;
      fault = fault_of(trial, call, setting.strategy, plan);
    } catch (const std::exception& error) {
      fault = std::string("threw: ") + error.what();
    }
    if (fault.empty()) continue;
    return testing::AssertionFailure() << fault << "\nscale " << static_cast<int>(setting.scale)
                                       << ", " << to_string(plan) << "\n"
                                       << to_string(trial.call()) << "\n";
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult is_right_on_device(const Case& recipe,
                                            const std::vector<GpuSetting>& settings) {
  testing::AssertionResult result = is_right_on_device(Trial(build(recipe)), settings);
  return result ? result : result << to_string(recipe);
}

}  // namespace strew::test
