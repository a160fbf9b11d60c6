#include "dlpack.h"

#include <algorithm>
#include <array>
#include <bit>

namespace strew::python::dlpack {
namespace {

using Code = nb::dlpack::dtype_code;

constexpr std::uint64_t kReadOnlyFlag = 1;
constexpr std::uint64_t kCopiedFlag = 2;

template <class Managed>
constexpr const char* kCapsuleName =
    std::is_same_v<Managed, Legacy> ? "dltensor" : "dltensor_versioned";

// In the order of DType.
constexpr std::array<Code, 15> kCodes = {Code::Bool,  Code::Int,     Code::Int,    Code::Int,
                                         Code::Int,   Code::UInt,    Code::UInt,   Code::UInt,
                                         Code::UInt,  Code::Float,   Code::Bfloat, Code::Float,
                                         Code::Float, Code::Complex, Code::Complex};

constexpr nb::dlpack::dtype encode(DType dtype) {
  return {static_cast<std::uint8_t>(kCodes[static_cast<int>(dtype)]),
          static_cast<std::uint8_t>(item_size(dtype) * 8), 1};
}

DType decode(nb::dlpack::dtype encoded, Label label) {
  for (std::size_t i = 0; i < kCodes.size(); ++i) {
    if (encode(static_cast<DType>(i)) == encoded) return static_cast<DType>(i);
  }
  throw TypeError(label.text() + " has a dtype that is not supported (DLPack code " +
                  std::to_string(encoded.code) + ", " + std::to_string(encoded.bits) + " bits)");
}

nb::dlpack::device encode(Device device) {
  return {device.type == DeviceType::kCpu ? nb::device::cpu::value : nb::device::cuda::value,
          device.index};
}

Device decode(nb::dlpack::device device, Label label) {
  switch (device.device_type) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
      return {};
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value:
      return {DeviceType::kCuda, device.device_id};
    default:
      throw ValueError(label.text() + " is on neither the CPU nor a CUDA GPU (DLPack device type " +
                       std::to_string(device.device_type) + ")");
  }
}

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
  explicit Shared(const Tensor& result) : owner_(result.owner()), shape_(result.shape()) {
    for (const std::int64_t stride : result.strides()) {
      strides_.push_back(stride >> std::countr_zero<unsigned>(item_size(result.dtype())));
    }
    managed_.descriptor = {result.data(), encode(result.device()),
                           result.rank(), encode(result.dtype()),
                           &shape_[0],    &strides_[0]};
    managed_.manager = this;
    managed_.deleter = [](Managed* managed) { delete static_cast<Shared*>(managed->manager); };
    if constexpr (std::is_same_v<Managed, Versioned>) managed_.version = {1, 0};
  }

  Managed managed_{};
  std::shared_ptr<void> owner_;
  Dims shape_;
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
    const nb::dlpack::device encoded = encode(tensor.device());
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
  check_rank(descriptor.ndim, label);
  const DType dtype = decode(descriptor.dtype, label);
  const Device device = decode(descriptor.device, label);
  const Dims shape(std::span<const std::int64_t>(descriptor.shape, descriptor.ndim));
  const void* data = static_cast<const std::byte*>(descriptor.data) + descriptor.byte_offset;
  if (descriptor.data == nullptr && std::ranges::count(shape, 0) == 0) {
    throw ValueError(label.text() + " has no memory behind its elements");
  }
  if (descriptor.strides == nullptr) return {data, dtype, shape, device};
  Dims strides;
  for (int axis = 0; axis < shape.size(); ++axis) {
    // The stride of an axis with one element is arbitrary, and could overflow.
    strides.push_back(static_cast<std::int64_t>(
        static_cast<std::uint64_t>(descriptor.strides[axis]) * item_size(dtype)));
  }
  return {data, dtype, shape, strides, device};
}

ConstView view(nb::handle capsule, Label label) {
  if (const auto* legacy = open<Legacy>(capsule)) return view(legacy->descriptor, label);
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
