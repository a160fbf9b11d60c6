#include "call.h"

#include "arguments.h"
#include "dlpack.h"
#include "groups.h"
#include "literals.h"
#include "numpy.h"
#include "planning.h"

namespace strew::python {
namespace {

// A call that touches fewer elements takes microseconds, whereas getting the lock back from another
// thread can take milliseconds.
constexpr double kLongCallElements = 1 << 16;

// NumPy maps fresh pages for each array of this size, where strew can reuse or align them.
constexpr double kLeastAdoptedBytes = 32 << 20;

nb::handle libraries() {
  static PyObject* module = nullptr;
  if (module == nullptr) module = keep(nb::module_::import_("strew._libraries"));
  return module;
}

void* to_pointer(nb::handle address) {
  return reinterpret_cast<void*>(nb::cast<std::uintptr_t>(address));
}

}  // namespace

Call::Call(Function function, const char* argument, nb::handle data)
    : function_(function),
      data_object_(data),
      data_(read(data, function.label(argument), &data_source_)) {}

Call::Call(Function function, nb::handle library, Device device)
    : function_(function),
      library_(nb::borrow(library)),
      data_(nullptr, DType::kUInt8, {0}, device) {}

nb::handle Call::library() {
  if (!library_.is_valid()) library_ = libraries().attr("library_of")(data_object_);
  return library_;
}

ConstView Call::read(nb::handle array, Label label, Source* source) {
  if (numpy::is_plain(array)) {
    if (source != nullptr) *source = Source::kNumPy;
    return numpy::view(array, label);
  }
  torch::Description descriptor;
  // A GPU tensor in a call on another library's stream must first be handed over to that stream.
  if (describe_tensor(array, descriptor) &&
      (descriptor.device.device_type == STREW_DEVICE_CPU || array.is(data_object_) ||
       data_source_ == Source::kTorch)) {
    if (source != nullptr) *source = Source::kTorch;
    return dlpack::view(descriptor, label);
  }
  numpy::refuse_masked(array, label);
  hand_on_if_followed(array);
  return read_shared(libraries().attr("share")(array, to_str(label.text()), library()), label);
}

bool Call::describe_tensor(nb::handle array, torch::Description& descriptor) {
  if (!torch::describe(array, descriptor)) return false;
  if (!function_.hands_on) return true;
  const bool is_first = !std::exchange(saw_tensor_, true);
  return !torch::may_carry_gradient(array, descriptor) && !(is_first && torch::is_recording());
}

void Call::hand_on_if_followed(nb::handle array) const {
  if (!function_.hands_on) return;
  nb::object function = libraries().attr("front_end_for")(array, function_.name);
  if (!function.is_none()) throw HandOn{std::move(function)};
}

ConstView Call::read_shared(nb::object shared, Label label) {
  const nb::handle kept = kept_.emplace_back(std::move(shared));
  return numpy::is_plain(kept) ? numpy::view(kept, label) : dlpack::view(kept, label);
}

ConstView Call::read_literal(nb::object host, DType dtype, Label label) {
  if (on_gpu()) {
    kept_.push_back(library().attr("upload")(host, to_str(name(dtype)), to_str(label.text())));
    return read(nb::handle(kept_.back()), label);
  }
  const ConstView bits = read_shared(std::move(host), label);
  return {bits.data(), dtype, bits.shape(), bits.strides()};
}

ConstView Call::values(nb::handle values, const char* argument, DType dtype) {
  const Label label = function_.label(argument);
  if (numpy::is_plain(values) || !literals::is_literal(values)) return read(values, label);
  return read_literal(literals::to_values(values, dtype, label), dtype, label);
}

Indices Call::indices(nb::handle indices, const char* argument, Bounds bounds) {
  const Label label = function_.label(argument);
  if (numpy::is_plain(indices)) return numpy::view<Indices>(indices, label);
  if (is_groups(indices)) return unwrap_groups(indices, groups_[groups_[0].is_valid() ? 1 : 0]);
  if (!literals::is_literal(indices)) return read(indices, label);
  return read_literal(literals::to_indices(indices, bounds, label), DType::kInt64, label);
}

void Call::output(nb::handle out, std::optional<View>& view, bool use_locking) {
  locking_ = use_locking;
  if (!given(out)) return;
  out_ = out;
  next_allocation_ = 1;
  const Label label = function_.label("out");
  const auto write_to = [&](const ConstView& target, bool read_only) {
    if (read_only) throw ValueError(label.text() + " is read-only");
    view.emplace(const_cast<void*>(target.data()), target.dtype(), target.shape(), target.strides(),
                 target.device());
  };

  torch::Description descriptor;
  if (out.is(data_object_) && data_source_ != Source::kOther) {
    out_source_ = data_source_;
    write_to(data_, out_source_ == Source::kNumPy && !numpy::is_writable(out));
  } else if (numpy::is_plain(out)) {
    out_source_ = Source::kNumPy;
    write_to(numpy::view(out, label), !numpy::is_writable(out));
  } else if (data_source_ == Source::kTorch && describe_tensor(out, descriptor)) {
    out_source_ = Source::kTorch;
    write_to(dlpack::view(descriptor, label), false);
  } else {
    numpy::refuse_masked(out, label);
    hand_on_if_followed(out);
    const nb::object pair =
        libraries().attr("share_out")(out, to_str(label.text()), library(), use_locking);
    const nb::object shared = pair[0];
    commit_ = pair[1];
    write_to(read_shared(shared, label),
             numpy::is_plain(shared) ? !numpy::is_writable(shared) : dlpack::is_read_only(shared));
  }
}

std::optional<Tensor>* Call::positions(nb::handle return_arg) {
  return to_flag(return_arg) ? &positions_ : nullptr;
}

const Context& Call::begin(double elements) {
  settings_ = current_settings();
  if (given(settings_)) {
    const auto& settings = nb::cast<const Settings&>(settings_);
    context_.strategy = settings.strategy;
    context_.rules = settings.rules;
    context_.isa = settings.isa;
    context_.machine = settings.machine ? &*settings.machine : nullptr;
    context_.workers = settings.workers;
    context_.plan_only = settings.plan_only;
    if (settings.plan_only) context_.plan = &plan_.emplace();
  }

  if (data_source_ == Source::kNumPy) {
    context_.results = this;
  } else if (data_source_ == Source::kOther) {
    if (nb::cast<bool>(library().attr("allocates"))) {
      context_.results = this;
      if (on_gpu()) context_.scratch = this;
    }
    context_.stream = to_pointer(library().attr("stream"));
  } else if (on_gpu()) {
    // On the CPU a tensor adopts strew's memory, which is quicker than torch.empty. On a GPU the
    // memory must be PyTorch's own, or record_stream would not protect it.
    context_.results = this;
    context_.scratch = &torch_scratch_.emplace(data_.device().index);
    context_.stream = torch::current_stream(data_.device().index);
  }

  // A call that may wait, for a GPU or for a lock whose holder needs Python, counts as long.
  if (elements >= kLongCallElements || locking_ || on_gpu()) gil_.release();
  return context_;
}

nb::object Call::finish(const Tensor& result) {
  gil_.acquire();
  if (plan_) return nb::cast(std::move(*plan_));
  if (data_source_ == Source::kOther) library().attr("finish")();
  if (out_.is_valid()) {
    if (out_source_ == Source::kTorch) torch::bump_version(out_);
    if (given(commit_)) commit_();
  }
  nb::object values = out_.is_valid() ? nb::borrow(out_) : to_array(result, allocated_[0]);
  if (!positions_) return values;
  return checked(PyTuple_Pack(2, values.ptr(), to_array(*positions_, allocated_[1]).ptr()));
}

nb::object Call::finish(Groups groups) {
  gil_.acquire();
  if (data_source_ == Source::kOther) library().attr("finish")();
  return nb::cast(std::move(groups));
}

nb::object Call::to_array(const Tensor& result, nb::object& allocated) {
  if (allocated.is_valid()) return std::move(allocated);
  if (context_.results == this && !on_gpu()) return numpy::adopt(result);
  if (data_source_ == Source::kTorch) return torch::adopt(result);
  return library().attr("adopt")(dlpack::to_device_array(result));
}

void* Call::allocate(DType dtype, const Dims& shape, Device /*device*/, bool zeroed) {
  nb::object& array = allocated_.at(next_allocation_++);
  if (on_gpu()) return allocate_in_library(dtype, shape, zeroed, array);
  double elements = 1;
  for (const std::int64_t size : shape) elements *= static_cast<double>(size);
  // The largest segment id may have made a call long that looked short.
  const bool is_long = gil_.released() || elements >= kLongCallElements;
  void* memory = nullptr;
  if (elements * item_size(dtype) < kLeastAdoptedBytes) {
    gil_.acquire();
    array = numpy::allocate(dtype, shape, zeroed);
    memory = numpy::data(array);
  }
  if (is_long) gil_.release();
  return memory;
}

void* Call::acquire(std::size_t bytes) {
  return allocate_in_library(DType::kUInt8, {static_cast<std::int64_t>(bytes)}, false,
                             kept_.emplace_back());
}

// The array is dropped with the Call. Its library reuses the memory in the order of the stream.
void Call::release(void* /*memory*/, std::size_t /*bytes*/) noexcept {}

void* Call::allocate_in_library(DType dtype, const Dims& shape, bool zeroed, nb::object& array) {
  gil_.acquire();
  void* memory = nullptr;
  {
    const nb::object pair =
        library().attr("allocate")(to_tuple(shape), to_str(name(dtype)), zeroed);
    array = pair[0];
    memory = to_pointer(pair[1]);
  }
  gil_.release();
  return memory;
}

}  // namespace strew::python
