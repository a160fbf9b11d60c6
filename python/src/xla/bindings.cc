#include "bindings.h"

#include <cstring>
#include <new>
#include <vector>

#include "../arguments.h"
#include "../literals.h"
#include "dtypes.h"
#include "handler.h"
#include "request.h"

namespace strew::python::xla {
namespace {

const ElementType& element_type(nb::handle dtype) {
  const std::string wanted = nb::str(dtype.attr("name")).c_str();
  const ElementType* type =
      find_element_type([&](const ElementType& each) { return name(each.dtype) == wanted; });
  if (type == nullptr) throw TypeError("strew has no operators for dtype " + wanted);
  return *type;
}

nb::str dtype_name(StrewDType dtype) {
  const ElementType* type = find_element_type([&](const ElementType& each) {
    return each.code == dtype.code && each.c_dtype().bits == dtype.bits;
  });
  return to_str(name(type->dtype));
}

void check(StrewStatus status) {
  switch (status) {
    case STREW_OK:
      return;
    case STREW_VALUE_ERROR:
      throw ValueError(strew_last_error());
    case STREW_TYPE_ERROR:
      throw TypeError(strew_last_error());
    case STREW_MEMORY_ERROR:
      throw std::bad_alloc();
    default:
      throw std::runtime_error(strew_last_error());
  }
}

/// An array without data, from anything that has a `shape` and a `dtype`.
struct Described {
  std::vector<std::int64_t> shape;
  StrewDType dtype;

  explicit Described(nb::handle array) : dtype(element_type(array.attr("dtype")).c_dtype()) {
    for (const nb::handle size : array.attr("shape")) shape.push_back(nb::cast<std::int64_t>(size));
  }

  StrewTensor on(StrewDevice device) const {
    return {nullptr, device, static_cast<std::int32_t>(shape.size()), dtype, shape.data(),
            nullptr, 0};
  }
};

nb::tuple ask(const nb::bytes& settings, const nb::list& inputs, nb::handle out, bool return_arg,
              bool on_gpu) {
  if (settings.size() != sizeof(Settings) || inputs.size() > kMaxInputs) {
    throw ValueError("strew.jax and strew._core are from different builds");
  }
  std::vector<Described> arrays;
  for (const nb::handle input : inputs) arrays.emplace_back(input);
  if (!out.is_none()) arrays.emplace_back(out);
  std::vector<StrewTensor> tensors;
  tensors.reserve(arrays.size());
  const StrewDevice device = {on_gpu ? STREW_DEVICE_CUDA : STREW_DEVICE_CPU, 0};
  for (const Described& array : arrays) tensors.push_back(array.on(device));

  Request request;
  std::memcpy(&request.settings, settings.data(), sizeof(Settings));
  request.inputs = std::span(tensors).first(inputs.size());
  request.out = out.is_none() ? nullptr : &tensors.back();
  request.return_arg = return_arg;
  StrewNeeds needs = {};
  check(query(request, needs));
  const Dims shape(std::span<const std::int64_t>(needs.shape, needs.ndim));
  return nb::make_tuple(to_tuple(shape), dtype_name(needs.dtype), needs.workspace_bytes);
}

}  // namespace

void bind(nb::module_& core) {
  nb::module_ module = core.def_submodule("xla");
  module.attr("cpu_handler") = nb::capsule(reinterpret_cast<void*>(&handle_on_cpu));
  module.attr("cuda_handler") = nb::capsule(reinterpret_cast<void*>(&handle_on_cuda));
  module.def("query", &ask, nb::arg("settings"), nb::arg("inputs"), nb::arg("out").none(),
             nb::arg("return_arg"), nb::arg("on_gpu"));
  module.def("values", [](nb::handle literal, nb::handle dtype, const char* op, const char* name) {
    return literals::to_values(literal, element_type(dtype).dtype, {op, name});
  });
  module.def("indices",
             [](nb::handle literal, nb::handle bounds, const char* op, const char* name) {
               return literals::to_indices(literal, to_bounds(bounds, {op, "bounds"}), {op, name});
             });
}

}  // namespace strew::python::xla
