// Memory for results and scratch.
#pragma once

#include <strew/context.h>

#include <array>
#include <memory>
#include <span>

namespace strew::cpu {

/// Aligned to 64 bytes.
std::shared_ptr<void> allocate(std::size_t bytes, bool zeroed);

/// While this lives, a write to untouched memory maps a small page, so the kernel need not clear a
/// huge one for a single row. Whoever reads the rest afterwards gets huge pages again.
class SmallPages {
 public:
  explicit SmallPages(std::span<std::byte> memory);
  ~SmallPages();
  SmallPages(const SmallPages&) = delete;
  SmallPages& operator=(const SmallPages&) = delete;

 private:
  std::span<std::byte> memory_;
};

/// The context's workspace, which must be large enough; else scratch from its source or from
/// strew's own, for as long as this lives.
class Scratch {
 public:
  Scratch(std::size_t bytes, const Context& context);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::byte* data() const { return memory_; }

 private:
  ScratchSource* source_ = nullptr;
  std::size_t bytes_;
  std::byte* memory_;
  alignas(64) std::array<std::byte, 8 << 10> small_;
};

}  // namespace strew::cpu
