#include "numpy.h"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

#include <array>
#include <optional>

namespace strew::python::numpy {
namespace {

static_assert(sizeof(npy_intp) == sizeof(std::int64_t));

// In the order of DType. NumPy has no number for bfloat16, which ml_dtypes registers.
constexpr std::array<int, 15> kTypeNumbers = {
    NPY_BOOL,   NPY_INT8,    NPY_INT16,   NPY_INT32,     NPY_INT64,
    NPY_UINT8,  NPY_UINT16,  NPY_UINT32,  NPY_UINT64,    NPY_FLOAT16,
    NPY_NOTYPE, NPY_FLOAT32, NPY_FLOAT64, NPY_COMPLEX64, NPY_COMPLEX128};

constexpr auto kDTypes = [] {
  std::array<std::optional<DType>, NPY_NOTYPE> dtypes{};
  for (std::size_t i = 0; i < kTypeNumbers.size(); ++i) {
    if (kTypeNumbers[i] != NPY_NOTYPE) dtypes[kTypeNumbers[i]] = static_cast<DType>(i);
  }
  dtypes[NPY_LONGLONG] = DType::kInt64;
  dtypes[NPY_ULONGLONG] = DType::kUInt64;
  return dtypes;
}();

PyArrayObject* as_array(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

Dims to_dims(const npy_intp* values, int count) {
  Dims dims;
  for (int i = 0; i < count; ++i) dims.push_back(values[i]);
  return dims;
}

DType dtype_of_array(nb::handle array, Label label) {
  const PyArray_Descr* descr = PyArray_DESCR(as_array(array));
  const auto number = static_cast<std::size_t>(descr->type_num);
  if (number < kDTypes.size() && kDTypes[number]) return *kDTypes[number];
  static int bfloat16 = NPY_NOTYPE;
  if (bfloat16 == NPY_NOTYPE &&
      nb::type_name(descr->typeobj).equal(nb::str("ml_dtypes.bfloat16"))) {
    bfloat16 = descr->type_num;
  }
  if (descr->type_num == bfloat16) return DType::kBFloat16;
  throw TypeError(label.text() + " has dtype " + nb::str(nb::handle(array.attr("dtype"))).c_str() +
                  ", which is not supported");
}

// A new reference.
PyArray_Descr* descr_of(DType dtype) {
  if (dtype != DType::kBFloat16) {
    return PyArray_DescrFromType(kTypeNumbers[static_cast<int>(dtype)]);
  }
  static PyArray_Descr* bfloat16 = nullptr;
  if (bfloat16 == nullptr) {
    const nb::object type = nb::module_::import_("ml_dtypes").attr("bfloat16");
    if (PyArray_DescrConverter(type.ptr(), &bfloat16) == 0) throw nb::python_error();
  }
  nb::handle(reinterpret_cast<PyObject*>(bfloat16)).inc_ref();
  return bfloat16;
}

}  // namespace

void initialize() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

bool is_plain(nb::handle object) {
  return PyArray_CheckExact(object.ptr()) && PyArray_ISNOTSWAPPED(as_array(object));
}

bool is_scalar(nb::handle object) { return PyArray_IsScalar(object.ptr(), Generic); }

void refuse_masked(nb::handle object, Label label, int depth) {
  PyObject* pointer = object.ptr();
  if (PyList_Check(pointer) || PyTuple_Check(pointer)) {
    if (depth == kMaxRank) return;
    for (const nb::handle item : object) refuse_masked(item, label, depth + 1);
  } else if (PyArray_Check(pointer) && !PyArray_CheckExact(pointer) &&
             nb::isinstance(object, nb::module_::import_("numpy.ma").attr("MaskedArray"))) {
    throw TypeError(label.text() + (depth == 0 ? " is" : " holds") +
                    " a masked array, whose mask would be ignored; use .filled()");
  }
}

bool is_writable(nb::handle array) { return PyArray_ISWRITEABLE(as_array(array)); }

template <class Result>
Result view(nb::handle array, Label label) {
  const int rank = PyArray_NDIM(as_array(array));
  check_rank(rank, label);
  return {data(array), dtype_of_array(array, label), to_dims(PyArray_DIMS(as_array(array)), rank),
          to_dims(PyArray_STRIDES(as_array(array)), rank)};
}
template ConstView view(nb::handle, Label);
template Indices view(nb::handle, Label);

void* data(nb::handle array) { return PyArray_DATA(as_array(array)); }

nb::object allocate(DType dtype, const Dims& shape, bool zeroed) {
  const auto* sizes = reinterpret_cast<const npy_intp*>(shape.begin());
  if (zeroed) return checked(PyArray_Zeros(shape.size(), sizes, descr_of(dtype), 0));
  return checked(PyArray_NewFromDescr(&PyArray_Type, descr_of(dtype), shape.size(), sizes, nullptr,
                                      nullptr, 0, nullptr));
}

nb::object adopt(const Tensor& result) {
  using Owner = std::shared_ptr<void>;
  nb::capsule owner(new Owner(result.owner()),
                    [](void* shared) noexcept { delete static_cast<Owner*>(shared); });
  const auto* sizes = reinterpret_cast<const npy_intp*>(result.shape().begin());
  nb::object array =
      checked(PyArray_NewFromDescr(&PyArray_Type, descr_of(result.dtype()), result.rank(), sizes,
                                   nullptr, result.data(), NPY_ARRAY_CARRAY, nullptr));
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

Leaves leaves(nb::handle nested, Label label) {
  refuse_masked(nested, label);
  nb::object array = checked(PyArray_FromAny(nested.ptr(), PyArray_DescrFromType(NPY_OBJECT), 0, 0,
                                             NPY_ARRAY_CARRAY, nullptr));
  PyArrayObject* objects = as_array(array);
  check_rank(PyArray_NDIM(objects), label);
  return {std::move(array),
          to_dims(PyArray_DIMS(objects), PyArray_NDIM(objects)),
          {static_cast<PyObject* const*>(PyArray_DATA(objects)),
           static_cast<std::size_t>(PyArray_SIZE(objects))}};
}

}  // namespace strew::python::numpy
