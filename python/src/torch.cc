#include "torch.h"

#include <algorithm>
#include <cstring>

namespace strew::python::torch {
namespace {

// Looked up once, when the first tensor arrives, and never freed.
struct Torch {
  const dlpack::ExchangeApi* api = nullptr;
  PyObject* tensor_type = nullptr;
  PyObject* parameter_type = nullptr;
  PyObject* requires_grad = nullptr;  // A data descriptor.
  PyObject* is_neg = nullptr;
  PyObject* is_conj = nullptr;
  PyObject* increment_version = nullptr;
  PyObject* forward_ad_globals = nullptr;
  PyObject* current_level_key = nullptr;
} torch;

PyObject* keep(nb::object object) { return object.release().ptr(); }

// Never imports PyTorch: a program that has a tensor has done so.
bool load(PyTypeObject* type) {
  if (std::strcmp(type->tp_name, "Tensor") != 0) return false;
  const nb::handle module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  if (!module.is_valid()) return false;
  const nb::object tensor = module.attr("Tensor");
  const nb::object capsule = nb::getattr(tensor, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") == 0) return false;
  const auto* api = static_cast<const dlpack::ExchangeApi*>(
      PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  if (api->version.major != 1 || api->describe == nullptr) return false;

  torch = {api,
           keep(tensor),
           keep(module.attr("nn").attr("Parameter")),
           keep(tensor.attr("requires_grad")),
           keep(tensor.attr("is_neg")),
           keep(tensor.attr("is_conj")),
           keep(module.attr("_C").attr("_increment_version")),
           keep(module.attr("autograd").attr("forward_ad").attr("__dict__")),
           keep(checked(PyUnicode_InternFromString("_current_level")))};
  return true;
}

bool is_true(PyObject* result) { return checked(result).ptr() == Py_True; }

// Inside a dual level, any tensor may carry a tangent.
bool in_forward_mode() {
  PyObject* level = PyDict_GetItem(torch.forward_ad_globals, torch.current_level_key);
  return level == nullptr || PyLong_AsLong(level) >= 0;
}

}  // namespace

bool describe(nb::handle object, dlpack::Descriptor& descriptor) {
  PyObject* tensor = object.ptr();
  if (torch.api == nullptr && !load(Py_TYPE(tensor))) return false;
  PyObject* type = object.type().ptr();
  if (type != torch.tensor_type && type != torch.parameter_type) return false;
  if (torch.api->describe(tensor, &descriptor) != 0) {
    PyErr_Clear();
    return false;
  }
  // Each question costs 40 to 70 ns, so none is asked of a dtype that rules it out.
  using Code = nb::dlpack::dtype_code;
  const auto code = static_cast<Code>(descriptor.dtype.code);
  if (code != Code::Int && code != Code::UInt && code != Code::Bool) {
    const descrgetfunc get = Py_TYPE(torch.requires_grad)->tp_descr_get;
    if (is_true(get(torch.requires_grad, tensor, type)) || in_forward_mode()) return false;
  }
  if (code == Code::Complex && is_true(PyObject_CallOneArg(torch.is_conj, tensor))) return false;
  return !is_true(PyObject_CallOneArg(torch.is_neg, tensor));
}

void bump_version(nb::handle tensor) {
  const nb::object tensors = checked(PyTuple_Pack(1, tensor.ptr()));
  checked(PyObject_CallOneArg(torch.increment_version, tensors.ptr()));
}

void* current_stream(int gpu) {
  void* stream = nullptr;
  if (torch.api->current_stream(nb::device::cuda::value, gpu, &stream) != 0) {
    throw nb::python_error();
  }
  return stream;
}

nb::object adopt(const Tensor& result) {
  void* tensor = nullptr;
  if (torch.api->adopt(dlpack::share(result), &tensor) != 0) throw nb::python_error();
  return nb::steal(static_cast<PyObject*>(tensor));
}

void* Scratch::acquire(std::size_t bytes) {
  blocks_.reserve(blocks_.size() + 1);
  auto size = static_cast<std::int64_t>(bytes);
  const nb::dlpack::dtype uint8 = {static_cast<std::uint8_t>(nb::dlpack::dtype_code::UInt), 8, 1};
  dlpack::Descriptor prototype = {nullptr, {nb::device::cuda::value, gpu_}, 1, uint8, &size};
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
