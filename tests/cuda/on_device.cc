#include "cuda/on_device.h"

#include <algorithm>
#include <exception>
#include <set>

#include "cuda/device.h"
#include "ops/gpu_backend.h"

namespace strew::test {
namespace {

plan::GpuTuning& gpu_tuning() { return static_cast<ops::GpuBackend&>(ops::cuda_backend()).tuning; }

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

Plan plan_under(Strategy strategy, const ReadyCall& ready) {
  return explain([&](const Context& context) { ready.invoke(context); }, {.strategy = strategy});
}

std::string fault_of(const Trial& trial, const DeviceCall& call, const ReadyCall& ready,
                     Strategy strategy, Plan& plan) {
  JunkMemory memory;
  const Result result =
      ready.invoke({.scratch = &memory, .results = &memory, .strategy = strategy, .plan = &plan});
  std::string fault = call.judge(trial, result);
  if (memory.held_bytes != 0) fault += " [scratch was not released]";
  // The copy of an input that overlaps `out` may briefly hold a description of its strides too.
  if (memory.peak_bytes > plan.scratch_bytes + sizeof(Problem) + 256) {
    fault += " [the call took more scratch than its plan states]";
  }
  return fault;
}

}  // namespace

Scaled::Scaled(Scale scale) {
  if (scale == Scale::kUsual) return;
  plan::GpuTuning& tuning = gpu_tuning();
  tuning.most_rescanned_indices = 0;
  tuning.private_table_bytes = tuning.hot_rows_bytes = 0;
  tuning.most_rows_per_span = tuning.most_free_winners = 0;
  tuning.slab_blocks = 2;
  tuning.most_entries_sorted_in_one_launch = 0;
  tuning.least_team_products = plan::kMostTeamProducts;
  if (scale == Scale::kHuge) tuning.most_narrow_rows = 0;
}

Scaled::~Scaled() { gpu_tuning() = {}; }

Array on_host(const ConstView& array) {
  if (array.device() == Device{}) return {array, Layout::kContiguous};
  Array copy(array.dtype(), array.shape());
  copy_bytes(copy.data(), array.data(), array.size() * item_size(array.dtype()));
  return copy;
}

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

ReadyCall DeviceCall::ready() const {
  return ReadyCall(call_, {}, [this](const Array& array) { return place(array); });
}

Plan DeviceCall::plan(Strategy strategy) const { return plan_under(strategy, ready()); }

void DeviceCall::upload() const {
  for (const auto& [host, block] : blocks_) copy_bytes(block.first.get(), host, block.second);
}

void DeviceCall::download() const {
  for (const auto& [host, block] : blocks_) copy_bytes(host, block.first.get(), block.second);
}

std::string DeviceCall::judge(const Trial& trial, const Result& result) const {
  download();
  std::string fault;
  const auto fetch = [&](const Tensor& returned, const std::optional<Array>& given) {
    if (returned.device() != kGpu) fault += " [a result is not on the device]";
    if (given && returned.data() != place(*given).data()) fault += " [an output was not returned]";
    return given ? *given : on_host(returned);
  };
  const Array values = fetch(result, call_.out);
  std::optional<Array> positions;
  if (result.positions) positions = fetch(*result.positions, call_.arg_out);
  return trial.judge(values, positions) + fault;
}

testing::AssertionResult is_right_on_device(const Trial& trial,
                                            const std::vector<GpuSetting>& settings) {
  const DeviceCall call(trial.call());
  std::set<std::pair<Strategy, Scale>> tried;
  std::map<Scale, ReadyCall> ready_at;
  for (const GpuSetting& setting : settings) {
    const Scaled scaled(setting.scale);
    Plan plan;
    std::string fault;
    try {
      call.upload();
      if (!ready_at.contains(setting.scale)) ready_at.emplace(setting.scale, call.ready());
      const ReadyCall& ready = ready_at.at(setting.scale);
      // A strategy that cannot serve the call gives way to one that may have had its turn.
      if (!tried.emplace(plan_under(setting.strategy, ready).strategy, setting.scale).second)
        continue;
      fault = fault_of(trial, call, ready, setting.strategy, plan);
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
