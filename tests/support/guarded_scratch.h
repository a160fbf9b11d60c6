// Scratch that shows a call using more than it asked for, or trusting what it finds there.
#pragma once

#include <strew/context.h>

#include <cstddef>

namespace strew::test {

/// Hands out blocks of exactly the size asked for, full of junk, between guard bytes.
class GuardedScratch : public ScratchSource {
 public:
  void* acquire(std::size_t bytes) override;
  void release(void* memory, std::size_t bytes) noexcept override;

  /// The most that was held at one time.
  std::size_t peak_bytes() const { return peak_bytes_; }

  /// Whether all was given back, with its guards unharmed.
  bool is_sound() const { return held_bytes_ == 0 && guards_intact_; }

 private:
  std::size_t held_bytes_ = 0;
  std::size_t peak_bytes_ = 0;
  bool guards_intact_ = true;
};

}  // namespace strew::test
