// Puts a thread into a floating-point mode that a caller might have left it in.
#pragma once

#include <array>
#include <cfenv>
#include <cstdint>
#include <string_view>

namespace strew::test {

enum class FloatMode : std::uint8_t { kUpward, kDownward, kTowardZero, kFlushToZero };

inline constexpr std::array kUnusualFloatModes = {FloatMode::kUpward, FloatMode::kDownward,
                                                  FloatMode::kTowardZero, FloatMode::kFlushToZero};

std::string_view name(FloatMode mode);

class ScopedFloatMode {
 public:
  explicit ScopedFloatMode(FloatMode mode);
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode();

  /// Whether the thread's control bits are still as the constructor set them.
  bool is_in_force() const;

 private:
  std::fenv_t before_ = {};
  std::uint64_t control_ = 0;
};

}  // namespace strew::test
