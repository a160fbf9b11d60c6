// Reads the pointers, numbers and sized structs that a C caller passes.
#pragma once

#include <strew/strew.h>
#include <strew/strew_c.h>

#include <algorithm>

#include "c_api/dlpack.h"

namespace strew::c_api {

template <class T>
T& required(T* pointer, Label label) {
  if (pointer == nullptr) refuse(label, " is null");
  return *pointer;
}

/// A struct that strew fills in. A caller with a later header may have room for more.
template <class Struct>
Struct& sized(Struct* given, Label label) {
  // Anything past this is a size that was never set.
  constexpr std::uint32_t kLargest = 4096;
  const std::uint32_t size = required(given, label).size;
  if (size < sizeof(Struct) || size > kLargest) {
    refuse(label, "->size is ", size, ", but must be the size of the struct, ", sizeof(Struct));
  }
  return *given;
}

/// A struct that strew reads. The fields of a later header must have their defaults.
template <class Struct>
const Struct& or_defaults(const Struct* given, Label label) {
  static constexpr Struct kDefaults = {};
  if (given == nullptr) return kDefaults;
  if (given->size != sizeof(Struct)) [[unlikely]] {
    const auto* bytes = reinterpret_cast<const char*>(&sized(given, label));
    if (std::any_of(bytes + sizeof(Struct), bytes + given->size, std::identity())) {
      refuse(label, " sets a field that this version of strew does not have");
    }
  }
  return *given;
}

inline Bounds read_bounds(StrewBounds bounds, const char* function) {
  static_assert(Bounds{STREW_BOUNDS_WRAP} == Bounds::kWrap &&
                Bounds{STREW_BOUNDS_DROP} == Bounds::kDrop);
  if (bounds < STREW_BOUNDS_RAISE || bounds > STREW_BOUNDS_DROP) {
    refuse({function, "bounds"}, " is ", bounds, ", which is none of STREW_BOUNDS_*");
  }
  return static_cast<Bounds>(bounds);
}

inline ConstView read_array(const StrewTensor* tensor, Label label) {
  return view_as<ConstView>(required(tensor, label), label);
}

/// A StrewContext as a Context, which has no workspace yet.
class Resources final : ThreadPool {
 public:
  Resources(const StrewContext* caller, const char* function)
      : given(or_defaults(caller, {function, "context"})),
        context{.workers = given.workers,
                .pool = given.parallel_for ? static_cast<ThreadPool*>(this) : nullptr,
                .stream = given.stream} {}
  Resources(const Resources&) = delete;
  Resources& operator=(const Resources&) = delete;

  const StrewContext& given;
  Context context;

 private:
  void parallel_for(int count, Task task, void* state) override {
    given.parallel_for(given.pool, count, task, state);
  }
};

}  // namespace strew::c_api
