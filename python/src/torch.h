// The quick way for ordinary PyTorch tensors: DLPack's exchange API, from PyTorch 2.10 on.
// Every other tensor goes through strew._libraries, which also words the errors.
#pragma once

#include "dlpack.h"

namespace strew::python::torch {

/// Fills `descriptor` and returns true if the object is a tensor whose memory holds the values
/// that it shows, and which carries no gradient. The functions below may be called after that.
bool describe(nb::handle object, dlpack::Descriptor& descriptor);

/// Tells autograd that the tensor has changed.
void bump_version(nb::handle tensor);

void* current_stream(int gpu);

/// A tensor that shares the memory of a result.
nb::object adopt(const Tensor& result);

}  // namespace strew::python::torch
