// The handle behind StrewGroups, and the tensor that stands for it as an argument.
#pragma once

#include <strew/groups.h>
#include <strew/strew_c.h>

struct StrewGroups {
  strew::Groups groups;
  StrewTensor as_indices;
  StrewTensor ids;
  StrewTensor keys;
};

namespace strew::c_api {

/// A tensor that has this address for its strides has a StrewGroups for its data. It is not
/// constant, so that no linker merges it with a caller's stride of the same value.
inline std::int64_t groups_mark = 0;

/// Null for an array.
inline const Groups* groups_of(const StrewTensor& tensor) {
  if (tensor.strides != &groups_mark) return nullptr;
  return &static_cast<const StrewGroups*>(tensor.data)->groups;
}

}  // namespace strew::c_api
