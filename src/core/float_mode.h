// Shields arithmetic from the floating-point mode of the thread that runs it.
#pragma once

#include <cstdint>

namespace strew {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing. <cfenv> can
/// do the same, but at many times the cost of a small call.
class DefaultFloatMode {
 public:
  DefaultFloatMode() : saved_(read()) {
    if (differs()) write(kDefault);
  }
  ~DefaultFloatMode() {
    if (differs()) write(saved_);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
#ifdef __x86_64__
  using Word = std::uint32_t;
  static constexpr Word kDefault = 0x1f80;
  static constexpr Word kStatusFlags = 0x3f;

  static Word read() { return __builtin_ia32_stmxcsr(); }
  static void write(Word word) { asm volatile("ldmxcsr %0" : : "m"(word) : "memory"); }
#else
  using Word = std::uint64_t;
  static constexpr Word kDefault = 0;
  static constexpr Word kStatusFlags = 0;

  static Word read() {
    Word word = 0;
    asm volatile("mrs %0, fpcr" : "=r"(word));
    return word;
  }
  static void write(Word word) { asm volatile("msr fpcr, %0" : : "r"(word) : "memory"); }
#endif

  bool differs() const { return (saved_ & ~kStatusFlags) != kDefault; }

  Word saved_;
};

}  // namespace strew
