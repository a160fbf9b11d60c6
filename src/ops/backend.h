// What the operators need from a device.
#pragma once

#include <strew/context.h>

#include <memory>
#include <optional>
#include <variant>

#include "core/extent.h"
#include "core/problem.h"

namespace strew::ops {

/// The first coordinate that is out of bounds: the lowest in Problem::sources, else in targets.
struct BadIndex {
  bool in_sources;
  std::int64_t entry;
  int axis;                        ///< Which coordinate of the entry's tuple.
  std::array<std::byte, 8> value;  ///< As stored.
};

class Backend {
 public:
  /// Plans the problem, obtains its scratch and runs it, honouring all of the
  /// context. If it returns a bad index, only a fresh output has been written. Any of the sizes may
  /// be zero.
  virtual std::optional<BadIndex> run(const Problem& problem, const Context& context) = 0;

  /// Checks the targets of a problem that has only those, `entries` and `rows`, and groups them.
  /// They have no origins. If it is compact, the segments are the rows that occur; else all.
  virtual std::variant<std::shared_ptr<const Grouping>, BadIndex> group(const Problem& problem,
                                                                        bool compact,
                                                                        const Context& context) = 0;

  /// Copies between two places, each on the CPU or on `device`. The CPU's side is free for other
  /// use when this returns.
  virtual void transfer(void* to, const void* from, std::size_t bytes, Device device,
                        const Context& context) = 0;

  /// The largest of the `count` one-coordinate indices, or -1 if that is larger.
  virtual std::int64_t largest_index(const IndexArray& indices, std::int64_t count, Device device,
                                     const Context& context) = 0;

  /// Memory for a result. `zeroed` is asked of the CPU only.
  virtual std::shared_ptr<void> allocate(std::size_t bytes, bool zeroed, Device device,
                                         const Context& context) = 0;

  /// Scratch from the context's source, or else the back end's own, until the pointer is dropped.
  virtual std::shared_ptr<void> borrow_scratch(std::size_t bytes, Device device,
                                               const Context& context) = 0;

  /// Orders a call with use_locking after the earlier ones that share its arrays and may still be
  /// running on the device. The host's lock is held from before this until the pointer is dropped,
  /// which is after the call's last work has been queued.
  virtual std::shared_ptr<void> lock(Device device, const Extent& out, const Extent& data,
                                     const Context& context) = 0;

 protected:
  ~Backend() = default;
};

Backend& cpu_backend();

/// Throws DeviceError in a build without CUDA.
Backend& cuda_backend();

/// Throws the ValueError for a Context::workspace under `needed` bytes.
[[noreturn]] void refuse_workspace(std::size_t needed, const Context& context);

inline Backend& backend_for(Device device) {
  return device.type == DeviceType::kCpu ? cpu_backend() : cuda_backend();
}

}  // namespace strew::ops
