// The quick way for ordinary PyTorch tensors: DLPack's exchange API from PyTorch 2.10 on, and
// before that its capsules, on the CPU. Every other tensor goes through strew._libraries, which
// also words the errors.
#pragma once

#include <vector>

#include "dlpack.h"

namespace strew::python::torch {

struct Description : dlpack::Descriptor {
  nb::object capsule;  ///< Holds the shape and the strides, if the tensor itself does not.
};

/// Fills `descriptor` and returns true if the object is a tensor whose memory holds the values
/// that it shows. The functions below may be called after that.
bool describe(nb::handle object, Description& descriptor);

/// False if no gradient or tangent would be lost by reading the tensor's memory.
bool may_carry_gradient(nb::handle tensor, const dlpack::Descriptor& descriptor);

/// Whether a tracer or a dispatch mode needs to see each operator.
bool is_recording();

/// Tells autograd that the tensor has changed.
void bump_version(nb::handle tensor);

void* current_stream(int gpu);

/// A tensor that shares the memory of a result.
nb::object adopt(const Tensor& result);

/// Scratch from PyTorch's caching allocator, on the current stream. It does not need Python's lock.
class Scratch final : public ScratchSource {
 public:
  explicit Scratch(int gpu) : gpu_(gpu) {}

  void* acquire(std::size_t bytes) override;
  void release(void* memory, std::size_t bytes) noexcept override;

 private:
  int gpu_;
  std::vector<dlpack::Versioned*> blocks_;
};

}  // namespace strew::python::torch
