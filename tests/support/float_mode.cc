#include "support/float_mode.h"

#ifdef __x86_64__
#include <pmmintrin.h>
#else
#include <fpu_control.h>
#endif

namespace strew::test {
namespace {

#ifdef __x86_64__
constexpr std::uint64_t kFlushBits = _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON;
std::uint64_t read_control() { return _mm_getcsr() & ~_MM_EXCEPT_MASK; }
void write_control(std::uint64_t bits) { _mm_setcsr(bits); }
#else
constexpr std::uint64_t kFlushBits = 1 << 24 | 1 << 19;  // FZ and FZ16 of Arm's FPCR.
std::uint64_t read_control() {
  fpu_control_t bits = 0;
  _FPU_GETCW(bits);
  return bits;
}
void write_control(std::uint64_t bits) { _FPU_SETCW(bits); }
#endif

}  // namespace

std::string_view name(FloatMode mode) {
  constexpr std::array kNames = {"upward", "downward", "toward_zero", "flush_to_zero"};
  return kNames.at(static_cast<int>(mode));
}

ScopedFloatMode::ScopedFloatMode(FloatMode mode) {
  constexpr std::array kRoundings = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
  std::fegetenv(&before_);
  std::fesetround(kRoundings.at(static_cast<int>(mode)));
  if (mode == FloatMode::kFlushToZero) write_control(read_control() | kFlushBits);
  control_ = read_control();
}

ScopedFloatMode::~ScopedFloatMode() { std::fesetenv(&before_); }

bool ScopedFloatMode::is_in_force() const { return read_control() == control_; }

}  // namespace strew::test
