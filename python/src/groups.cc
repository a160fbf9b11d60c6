#include "groups.h"

#include <nanobind/stl/optional.h>

#include <limits>

#include "arguments.h"
#include "call.h"
#include "dlpack.h"
#include "literals.h"

namespace strew::python {
namespace {

PyObject* wrapper_type = nullptr;
PyObject* native_attribute = nullptr;

// Sorting an entry costs about as much as moving this many elements.
constexpr double kSortCost = 32;

nb::object to_array(nb::handle indices, Bounds bounds, Label label) {
  return literals::is_literal(indices) ? literals::to_indices(indices, bounds, label)
                                       : nb::borrow(indices);
}

// Returns the Groups, and the library of the arrays that it will hand out.
template <class Make>
nb::tuple build(Call& call, const Make& make) {
  const nb::object groups = call.run(static_cast<double>(call.data().size()) * kSortCost, make);
  return nb::make_tuple(groups, call.library());
}

nb::tuple from_ids(nb::handle ids, nb::handle num_segments, nb::handle compact, nb::handle bounds) {
  constexpr Function kFunction = {"Groups"};
  const GroupsOptions options = {to_count(num_segments, kFunction.label("num_segments")),
                                 to_flag(compact), to_bounds(bounds, kFunction.label("bounds"))};
  const nb::object array = to_array(ids, options.bounds, kFunction.label("ids"));
  Call call(kFunction, "ids", array);
  return build(call, [&](const Context& context) { return Groups(call.data(), options, context); });
}

nb::tuple from_offsets(nb::handle offsets) {
  constexpr Function kFunction = {"Groups.from_offsets"};
  nb::object array;
  try {
    array = to_array(offsets, Bounds::kRaise, kFunction.label("offsets"));
  } catch (const IndexError& error) {
    throw ValueError(error.what());
  }
  Call call(kFunction, "offsets", array);
  return build(call,
               [&](const Context& context) { return Groups::from_offsets(call.data(), context); });
}

nb::tuple from_coords(nb::handle indices, nb::handle shape, nb::handle compact, nb::handle bounds) {
  constexpr Function kFunction = {"Groups.from_coords"};
  const Dims grid = to_shape(shape, kFunction.label("shape"));
  const GroupsOptions options = {.compact = to_flag(compact),
                                 .bounds = to_bounds(bounds, kFunction.label("bounds"))};
  const nb::object array = to_array(indices, options.bounds, kFunction.label("indices"));
  Call call(kFunction, "indices", array);
  return build(call, [&](const Context& context) {
    return Groups::from_coords(call.data(), grid, options, context);
  });
}

nb::tuple from_parts(nb::handle ids, nb::handle shape, nb::handle keys) {
  constexpr Function kFunction = {"Groups.from_parts"};
  const Dims segments = to_shape(shape, kFunction.label("shape"));
  Call call(kFunction, "ids", ids);
  std::optional<ConstView> key_array;
  if (given(keys)) key_array = call.values(keys, "keys", DType::kInt64);
  return build(call, [&](const Context& context) {
    return Groups::from_parts(call.data(), segments, key_array, context);
  });
}

// PyTorch and CuPy have no read-only arrays, and np.ufunc.at ignores the flag, so a view would let
// the caller change what the kernels trust.
nb::object copy_of(const ConstView& view, nb::handle library) {
  Call call({"Groups"}, library, view.device());
  const ConstView whole(nullptr, DType::kInt32, {0}, view.device());
  return call.run(static_cast<double>(view.size()),
                  [&](const Context& context) { return gather_nd(view, whole, {}, context); });
}

nb::object share_ids(const Groups& self) {
  const ConstView& ids = self.ids();
  const View view(const_cast<void*>(ids.data()), ids.dtype(), ids.shape(), ids.device());
  return dlpack::to_device_array(Tensor(view, std::make_shared<Groups>(self)));
}

nb::object counts(const Groups& self, nb::handle library) {
  Call call({"Groups.counts"}, library, self.device());
  return call.run(static_cast<double>(self.size()) + static_cast<double>(self.num_segments()),
                  [&](const Context& context) { return self.counts(context); });
}

// One of the two devices is the CPU, and `library` is that of the other.
nb::object move(const Groups& self, std::optional<int> gpu, nb::handle library) {
  const Device target = gpu ? Device{DeviceType::kCuda, *gpu} : Device{};
  Call call({"Groups.to"}, library, gpu ? target : self.device());
  return call.run(std::numeric_limits<double>::infinity(),
                  [&](const Context& context) { return self.to(target, context); });
}

}  // namespace

bool is_groups(nb::handle object) {
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(wrapper_type)) != 0;
}

const Groups& unwrap_groups(nb::handle object, nb::object& owner) {
  owner = checked(PyObject_GetAttr(object.ptr(), native_attribute));
  return nb::cast<const Groups&>(owner);
}

void bind_groups(nb::module_& module) {
  const auto any = nb::arg().none();
  native_attribute = intern("_native");
  nb::class_<Groups>(module, "NativeGroups")
      .def_static("set_wrapper", [](nb::type_object type) { wrapper_type = keep(std::move(type)); })
      .def_static("from_ids", &from_ids, any, any, any, any)
      .def_static("from_offsets", &from_offsets, any)
      .def_static("from_coords", &from_coords, any, any, any, any)
      .def_static("from_parts", &from_parts, any, any, any)
      .def("sizes",
           [](const Groups& self) {
             return nb::make_tuple(self.size(), self.num_segments(), to_tuple(self.shape()),
                                   self.keys().has_value());
           })
      .def("ids",
           [](const Groups& self, nb::handle library) { return copy_of(self.ids(), library); })
      .def("keys",
           [](const Groups& self, nb::handle library) {
             const std::optional<ConstView>& keys = self.keys();
             return keys ? copy_of(*keys, library) : nb::object(nb::none());
           })
      .def("share_ids", &share_ids)
      .def("counts", &counts)
      .def("to", &move, any, any);
}

}  // namespace strew::python
