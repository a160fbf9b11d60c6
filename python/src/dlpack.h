// Arrays in and out through DLPack.
#pragma once

#include "common.h"

namespace strew::python::dlpack {

// The C API declares DLPack's tensor. The structs around it follow here, as of version 1.3.
using Descriptor = StrewTensor;

struct Version {
  std::uint32_t major;
  std::uint32_t minor;
};

/// DLManagedTensor, from before version 1.
struct Legacy {
  Descriptor descriptor;
  void* manager;
  void (*deleter)(Legacy*);
};

/// DLManagedTensorVersioned.
struct Versioned {
  Version version;
  void* manager;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  Descriptor descriptor;
};

/// DLPackExchangeAPI. Each function returns 0, or else reports an error: `allocate` to its
/// callback, and the others to Python.
struct ExchangeApi {
  Version version;
  const ExchangeApi* previous;
  int (*allocate)(Descriptor* prototype, Versioned** tensor, void* state,
                  void (*on_error)(void* state, const char* kind, const char* message));
  void* share;
  int (*adopt)(Versioned* tensor, void** object);
  int (*describe)(void* object, Descriptor* descriptor);
  int (*current_stream)(std::int32_t device_type, std::int32_t device, void** stream);
};

/// Throws TypeError for a dtype that strew lacks, and ValueError for a device.
ConstView view(const Descriptor& descriptor, Label label);

/// Of the capsule that `__dlpack__` returned. The capsule stays the owner.
ConstView view(nb::handle capsule, Label label);

/// Null for anything but an unused capsule from before DLPack 1.
const Descriptor* legacy_descriptor(nb::handle capsule);

/// Whether writing through the capsule is forbidden, or would only change a copy.
bool is_read_only(nb::handle capsule);

/// Hands a result that owns its memory to a consumer, who must call the deleter.
Versioned* share(const Tensor& result);

/// The same in a capsule, for a consumer from before DLPack 1.
nb::object legacy_capsule(const Tensor& result);

/// A result that owns its memory, as a strew.DeviceArray.
nb::object to_device_array(const Tensor& result);

void bind_device_array(nb::module_& module);

}  // namespace strew::python::dlpack
