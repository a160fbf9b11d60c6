#include "torch.h"

#include <algorithm>

namespace strew::python::torch {
namespace {

// Looked up once, when the first tensor arrives, and never freed.
struct Torch {
  PyObject* tensor_type = nullptr;
  const dlpack::ExchangeApi* api = nullptr;  // Null before PyTorch 2.10.
  PyObject* to_dlpack = nullptr;
  PyObject* from_dlpack = nullptr;
  PyObject* parameter_type = nullptr;
  PyObject* requires_grad = nullptr;  // A data descriptor, and its __get__.
  descrgetfunc get = nullptr;
  PyObject* is_neg = nullptr;
  PyObject* is_conj = nullptr;
  PyObject* is_grad_enabled = nullptr;
  PyObject* is_tracing = nullptr;  // Null in a version without TorchScript's tracer.
  PyObject* count_dispatch_modes = nullptr;
  PyObject* increment_version = nullptr;
  PyObject* forward_ad_globals = nullptr;
  PyObject* current_level_key = nullptr;
} torch;

// Never imports PyTorch: a program that has a tensor has done so.
void load_if_tensor(nb::handle object) {
  const nb::handle module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  if (!module.is_valid()) return;
  const nb::object tensor = nb::getattr(module, "Tensor", nb::none());
  if (!tensor.is_type() || !nb::isinstance(object, tensor)) return;
  const nb::object capsule = nb::getattr(tensor, "__dlpack_c_exchange_api__", nb::none());
  const auto* api = static_cast<const dlpack::ExchangeApi*>(
      PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") != 0
          ? PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api")
          : nullptr);
  if (api != nullptr && (api->version.major != 1 || api->describe == nullptr)) api = nullptr;

  const nb::object native = module.attr("_C");
  const nb::object requires_grad = tensor.attr("requires_grad");
  torch = {
      keep(tensor),
      api,
      api ? nullptr : keep(native.attr("_to_dlpack")),
      api ? nullptr : keep(native.attr("_from_dlpack")),
      keep(module.attr("nn").attr("Parameter")),
      keep(requires_grad),
      reinterpret_cast<descrgetfunc>(PyType_GetSlot(Py_TYPE(requires_grad.ptr()), Py_tp_descr_get)),
      keep(tensor.attr("is_neg")),
      keep(tensor.attr("is_conj")),
      keep(module.attr("is_grad_enabled")),
      nb::hasattr(native, "_is_tracing") ? keep(native.attr("_is_tracing")) : nullptr,
      keep(native.attr("_len_torch_dispatch_stack")),
      keep(native.attr("_increment_version")),
      keep(module.attr("autograd").attr("forward_ad").attr("__dict__")),
      intern("_current_level")};
}

nb::object call(PyObject* function) { return checked(PyObject_CallNoArgs(function)); }

nb::object call(PyObject* function, PyObject* argument) {
  return checked(PyObject_Vectorcall(function, &argument, 1, nullptr));
}

bool is_true(nb::handle result) { return result.ptr() == Py_True; }

// False if PyTorch refuses. A capsule names no stream, so it serves only the CPU.
bool export_tensor(PyObject* tensor, Description& description) {
  if (torch.api != nullptr) return torch.api->describe(tensor, &description) == 0;
  description.capsule = nb::steal(PyObject_Vectorcall(torch.to_dlpack, &tensor, 1, nullptr));
  const dlpack::Descriptor* found = dlpack::legacy_descriptor(description.capsule);
  if (found == nullptr || found->device.device_type != STREW_DEVICE_CPU) return false;
  static_cast<dlpack::Descriptor&>(description) = *found;
  return true;
}

}  // namespace

// Each question to PyTorch costs 40 to 70 ns, so none is asked of a dtype that rules it out.
bool describe(nb::handle object, Description& descriptor) {
  if (torch.tensor_type == nullptr) load_if_tensor(object);
  PyObject* tensor = object.ptr();
  PyObject* type = object.type().ptr();
  if (type != torch.tensor_type && type != torch.parameter_type) return false;
  if (!export_tensor(tensor, descriptor)) {
    PyErr_Clear();
    return false;
  }
  // Either empty, or the wrapper of some transform.
  if (descriptor.data == nullptr) return false;
  if (descriptor.dtype.code == STREW_DTYPE_COMPLEX && is_true(call(torch.is_conj, tensor))) {
    return false;
  }
  return !is_true(call(torch.is_neg, tensor));
}

bool may_carry_gradient(nb::handle tensor, const dlpack::Descriptor& descriptor) {
  const int code = descriptor.dtype.code;
  if (code == STREW_DTYPE_INT || code == STREW_DTYPE_UINT || code == STREW_DTYPE_BOOL) return false;
  if (is_true(checked(torch.get(torch.requires_grad, tensor.ptr(), tensor.type().ptr()))) &&
      is_true(call(torch.is_grad_enabled))) {
    return true;
  }
  // Inside a dual level, any tensor may carry a tangent.
  PyObject* level = PyDict_GetItem(torch.forward_ad_globals, torch.current_level_key);
  return level == nullptr || PyLong_AsLong(level) >= 0;
}

bool is_recording() {
  return (torch.is_tracing != nullptr && is_true(call(torch.is_tracing))) ||
         PyLong_AsLong(call(torch.count_dispatch_modes).ptr()) != 0;
}

void bump_version(nb::handle tensor) {
  call(torch.increment_version, checked(PyTuple_Pack(1, tensor.ptr())).ptr());
}

void* current_stream(int gpu) {
  void* stream = nullptr;
  if (torch.api->current_stream(STREW_DEVICE_CUDA, gpu, &stream) != 0) {
    throw nb::python_error();
  }
  return stream;
}

nb::object adopt(const Tensor& result) {
  if (torch.api == nullptr) return call(torch.from_dlpack, dlpack::legacy_capsule(result).ptr());
  void* tensor = nullptr;
  if (torch.api->adopt(dlpack::share(result), &tensor) != 0) throw nb::python_error();
  return nb::steal(static_cast<PyObject*>(tensor));
}

void* Scratch::acquire(std::size_t bytes) {
  blocks_.reserve(blocks_.size() + 1);
  auto size = static_cast<std::int64_t>(bytes);
  dlpack::Descriptor prototype = {
      nullptr, {STREW_DEVICE_CUDA, gpu_}, 1, c_api::encode(DType::kUInt8), &size, nullptr, 0};
  dlpack::Versioned* block = nullptr;
  const auto ignore_message = [](void*, const char*, const char*) {};
  if (torch.api->allocate(&prototype, &block, nullptr, ignore_message) != 0) throw std::bad_alloc();
  return blocks_.emplace_back(block)->descriptor.data;
}

void Scratch::release(void* memory, std::size_t /*bytes*/) noexcept {
  const auto block = std::ranges::find_if(
      blocks_, [&](const dlpack::Versioned* held) { return held->descriptor.data == memory; });
  (*block)->deleter(*block);
  blocks_.erase(block);
}

}  // namespace strew::python::torch
