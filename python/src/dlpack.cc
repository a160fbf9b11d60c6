#include "dlpack.h"

#include <bit>

namespace strew::python::dlpack {
namespace {

constexpr std::uint64_t kReadOnlyFlag = 1;
constexpr std::uint64_t kCopiedFlag = 2;

template <class Managed>
constexpr const char* kCapsuleName =
    std::is_same_v<Managed, Legacy> ? "dltensor" : "dltensor_versioned";

// Null unless the capsule holds this kind of tensor, and no consumer has taken it.
template <class Managed>
Managed* open(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), kCapsuleName<Managed>) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), kCapsuleName<Managed>));
}

// A result on its way to a consumer, with everything that the descriptor points to.
template <class Managed>
class Shared {
 public:
  static Managed* create(const Tensor& result) { return &(new Shared(result))->managed_; }

 private:
  explicit Shared(const Tensor& result) : result_(result) {
    for (const std::int64_t stride : result.strides()) {
      strides_.push_back(stride >> std::countr_zero<unsigned>(item_size(result.dtype())));
    }
    managed_.descriptor = c_api::describe(result_);
    managed_.descriptor.strides = strides_.begin();
    managed_.manager = this;
    managed_.deleter = [](Managed* managed) { delete static_cast<Shared*>(managed->manager); };
    if constexpr (std::is_same_v<Managed, Versioned>) managed_.version = {1, 0};
  }

  Managed managed_{};
  Tensor result_;
  Dims strides_;
};

template <class Managed>
nb::object to_capsule(const Tensor& result) {
  Managed* managed = Shared<Managed>::create(result);
  PyObject* capsule = PyCapsule_New(managed, kCapsuleName<Managed>, [](PyObject* self) {
    if (auto* unused = open<Managed>(self)) unused->deleter(unused);
  });
  if (capsule == nullptr) managed->deleter(managed);
  return checked(capsule);
}

struct DeviceArray {
  Tensor tensor;

  nb::tuple device() const {
    const StrewDevice encoded = c_api::encode(tensor.device());
    return nb::make_tuple(encoded.device_type, encoded.device_id);
  }

  // The work that wrote the array has finished, so the consumer's stream has nothing to wait for.
  nb::object capsule(nb::handle /*stream*/, nb::handle max_version, nb::handle dl_device,
                     nb::handle copy) const {
    if (copy.is(nb::bool_(true)) || (!dl_device.is_none() && dl_device.not_equal(device()))) {
      throw nb::buffer_error("a strew.DeviceArray can be shared, but not copied or moved");
    }
    const bool versioned = !max_version.is_none() && nb::cast<int>(max_version[0]) >= 1;
    return versioned ? to_capsule<Versioned>(tensor) : to_capsule<Legacy>(tensor);
  }
};

}  // namespace

ConstView view(const Descriptor& descriptor, Label label) {
  auto result = c_api::view_as<ConstView>(descriptor, label);
  if (descriptor.data == nullptr && result.size() != 0) {
    c_api::refuse(label, " has no memory behind its elements");
  }
  return result;
}

const Descriptor* legacy_descriptor(nb::handle capsule) {
  const auto* legacy = open<Legacy>(capsule);
  return legacy == nullptr ? nullptr : &legacy->descriptor;
}

ConstView view(nb::handle capsule, Label label) {
  if (const Descriptor* legacy = legacy_descriptor(capsule)) return view(*legacy, label);
  const auto* versioned = open<Versioned>(capsule);
  if (versioned == nullptr || versioned->version.major != 1) {
    throw TypeError(label.text() + " did not export a tensor of DLPack 1 or earlier");
  }
  return view(versioned->descriptor, label);
}

bool is_read_only(nb::handle capsule) {
  const auto* versioned = open<Versioned>(capsule);
  return versioned != nullptr && (versioned->flags & (kReadOnlyFlag | kCopiedFlag)) != 0;
}

Versioned* share(const Tensor& result) { return Shared<Versioned>::create(result); }

nb::object legacy_capsule(const Tensor& result) { return to_capsule<Legacy>(result); }

nb::object to_device_array(const Tensor& result) { return nb::cast(DeviceArray{result}); }

void bind_device_array(nb::module_& module) {
  nb::class_<DeviceArray>(module, "DeviceArray",
                          "The result for a GPU array of a library that strew does not know.\n\n"
                          "Pass it to that library's from_dlpack.")
      .def_prop_ro("shape", [](const DeviceArray& self) { return to_tuple(self.tensor.shape()); })
      .def_prop_ro("dtype",
                   [](const DeviceArray& self) { return to_str(name(self.tensor.dtype())); })
      .def("__dlpack_device__", &DeviceArray::device)
      .def("__dlpack__", &DeviceArray::capsule, nb::kw_only(), nb::arg("stream") = nb::none(),
           nb::arg("max_version") = nb::none(), nb::arg("dl_device") = nb::none(),
           nb::arg("copy") = nb::none());
}

}  // namespace strew::python::dlpack
