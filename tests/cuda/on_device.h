// Runs a Call on copies of its arrays in device memory, and holds it to the reference.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "support/case.h"
#include "support/trial.h"

namespace strew::test {

inline constexpr Device kGpu = {DeviceType::kCuda, 0};

/// The tuning under which a call is planned.
enum class Scale : std::uint8_t {
  kUsual,
  kLarge,  ///< As if it had millions of entries, and many more rows.
  kHuge,   ///< As if it had over 2^31 rows as well.
};

/// Sets the back end's tuning for a scope.
class Scaled {
 public:
  explicit Scaled(Scale scale);
  Scaled(const Scaled&) = delete;
  Scaled& operator=(const Scaled&) = delete;
  ~Scaled();
};

struct GpuSetting {
  Strategy strategy = Strategy::kAuto;
  Scale scale = Scale::kUsual;
};

std::vector<GpuSetting> every_gpu_setting();

struct NoScratch : ScratchSource {
  void* acquire(std::size_t /*bytes*/) override { throw std::bad_alloc(); }
  void release(void* /*memory*/, std::size_t /*bytes*/) noexcept override {}
};

/// A copy of a row-major array on either device.
Array on_host(const ConstView& array);

/// Copies of a call's arrays. Those that share a block of memory still do.
class DeviceCall {
 public:
  explicit DeviceCall(const Call& call);

  View place(const Array& array) const;
  /// Makes the Groups, from what the copies hold now.
  ReadyCall ready() const;
  Result invoke(const Context& context = {}) const { return ready().invoke(context); }
  Plan plan(Strategy strategy = Strategy::kAuto) const;

  /// These move all of the call's memory.
  void upload() const;
  void download() const;

  /// Trial::judge, for a result on the device.
  std::string judge(const Trial& trial, const Result& result) const;

 private:
  Call call_;
  std::map<std::byte*, std::pair<std::shared_ptr<std::byte>, std::size_t>> blocks_;
};

/// Under each setting the call gives the reference's bits, and writes nothing else. It takes the
/// scratch that its plan states. Both scratch and a fresh result start out full of junk.
testing::AssertionResult is_right_on_device(const Trial& trial,
                                            const std::vector<GpuSetting>& settings);
testing::AssertionResult is_right_on_device(
    const Case& recipe, const std::vector<GpuSetting>& settings = every_gpu_setting());

}  // namespace strew::test
