// One call of an operator: its arrays on the way in, its resources, and its result on the way out.
#pragma once

#include "common.h"

#include <optional>
#include <vector>

#include "gil.h"
#include "torch.h"

namespace strew::python {

/// Plain NumPy arrays and PyTorch tensors are read here; strew._libraries handles the rest. The
/// views that a Call returns are valid for as long as it lives.
class Call final : private ResultSource, private ScratchSource {
 public:
  /// `data` decides the device, the stream and the array type of the result.
  Call(Label label, nb::handle data);

  const ConstView& data() const { return data_; }

  /// Python numbers and lists take on `dtype`.
  ConstView values(nb::handle values, const char* argument, DType dtype);
  ConstView indices(nb::handle indices, const char* argument, Bounds bounds);
  /// Sets `view` unless `out` is absent or None.
  void output(nb::handle out, std::optional<View>& view, bool use_locking = false);

  /// Invokes an operator with the call's Context. `elements` is about how many it will touch.
  template <class Operator>
  nb::object run(double elements, const Operator& op) {
    const Context& context = begin(elements);
    try {
      return finish(op(context));
    } catch (...) {
      gil_.acquire();
      throw;
    }
  }

 private:
  enum class Source : std::uint8_t { kNumPy, kTorch, kOther };

  ConstView read(nb::handle array, Label label, Source* source = nullptr);
  ConstView read_shared(nb::object shared, Label label);
  ConstView read_literal(nb::object host, DType dtype, Label label);
  bool on_gpu() const { return data_.device().type == DeviceType::kCuda; }
  nb::handle library();

  const Context& begin(double elements);
  nb::object finish(const Tensor& result);

  void* allocate(DType dtype, const Dims& shape, Device device, bool zeroed) override;
  void* acquire(std::size_t bytes) override;
  void release(void* memory, std::size_t bytes) noexcept override;
  void* allocate_in_library(DType dtype, const Dims& shape, bool zeroed, nb::object& array);

  const char* op_;
  nb::handle data_object_;
  Source data_source_ = Source::kOther;
  nb::object library_;
  std::vector<nb::object> kept_;  // Converted inputs, capsules and scratch.
  ConstView data_;

  nb::handle out_;
  Source out_source_ = Source::kOther;
  nb::object commit_;  // Completes a write to an `out` that strew._libraries shared.
  bool locking_ = false;

  nb::object settings_;
  std::optional<Plan> plan_;
  std::optional<torch::Scratch> torch_scratch_;
  Context context_;
  Gil gil_;
  nb::object result_;
};

}  // namespace strew::python
