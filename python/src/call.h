// One call of an operator: its arrays on the way in, its resources, and its result on the way out.
#pragma once

#include "common.h"

#include <array>
#include <optional>
#include <vector>

#include "gil.h"
#include "torch.h"

namespace strew::python {

/// The Python function that was called.
struct Function {
  const char* name;
  /// Whether an array that autograd or a tracer follows hands the call on; see HandOn.
  bool hands_on = false;

  Label label(const char* argument) const { return {name, argument}; }
};

/// Thrown when only `function`, of strew.torch or strew.jax, can serve the arguments.
struct HandOn {
  nb::object function;
};

/// Plain NumPy arrays and PyTorch tensors are read here; strew._libraries handles the rest. The
/// views that a Call returns are valid for as long as it lives.
class Call final : private ResultSource, private ScratchSource {
 public:
  /// `data` decides the device, the stream and the array type of the result.
  Call(Function function, const char* argument, nb::handle data);
  /// For a call without arrays, whose data lies on `device`.
  Call(Function function, nb::handle library, Device device);

  /// The strew._libraries.Library of the call.
  nb::handle library();

  const ConstView& data() const { return data_; }

  /// Python numbers and lists take on `dtype`.
  ConstView values(nb::handle values, const char* argument, DType dtype);
  /// An array, a list or a strew.Groups.
  Indices indices(nb::handle indices, const char* argument, Bounds bounds);
  /// Sets `view` unless `out` is absent or None.
  void output(nb::handle out, std::optional<View>& view, bool use_locking = false);

  /// The `return_arg` option for this argument. If it is set, run() returns a pair.
  std::optional<Tensor>* positions(nb::handle return_arg);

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
  bool describe_tensor(nb::handle array, torch::Description& descriptor);
  void hand_on_if_followed(nb::handle array) const;
  ConstView read_shared(nb::object shared, Label label);
  ConstView read_literal(nb::object host, DType dtype, Label label);
  bool on_gpu() const { return data_.device().type == DeviceType::kCuda; }

  const Context& begin(double elements);
  nb::object finish(const Tensor& result);
  nb::object finish(Groups groups);
  nb::object to_array(const Tensor& result, nb::object& allocated);

  void* allocate(DType dtype, const Dims& shape, Device device, bool zeroed) override;
  void* acquire(std::size_t bytes) override;
  void release(void* memory, std::size_t bytes) noexcept override;
  void* allocate_in_library(DType dtype, const Dims& shape, bool zeroed, nb::object& array);

  Function function_;
  bool saw_tensor_ = false;
  nb::handle data_object_;
  Source data_source_ = Source::kOther;
  nb::object library_;
  std::vector<nb::object> kept_;  // Converted inputs, capsules and scratch.
  ConstView data_;
  std::array<nb::object, 2> groups_;  // No operator has more index arguments.

  nb::handle out_;
  Source out_source_ = Source::kOther;
  nb::object commit_;  // Completes a write to an `out` that strew._libraries shared.
  bool locking_ = false;

  nb::object settings_;
  std::optional<Plan> plan_;
  std::optional<torch::Scratch> torch_scratch_;
  Context context_;
  Gil gil_;
  std::optional<Tensor> positions_;
  std::array<nb::object, 2> allocated_;  // The result, then its positions.
  std::size_t next_allocation_ = 0;
};

}  // namespace strew::python
