// The element types, as strew, its C API and XLA spell them.
#pragma once

#include <strew/dtype.h>
#include <strew/strew_c.h>
#include <xla/ffi/api/c_api.h>

#include <algorithm>
#include <array>

namespace strew::python::xla {

struct ElementType {
  DType dtype;
  std::uint8_t code;
  XLA_FFI_DataType xla;

  StrewDType c_dtype() const { return {code, static_cast<std::uint8_t>(8 * item_size(dtype)), 1}; }
};

inline constexpr auto kElementTypes = std::to_array<ElementType>({
    {DType::kFloat32, STREW_DTYPE_FLOAT, XLA_FFI_DataType_F32},
    {DType::kInt32, STREW_DTYPE_INT, XLA_FFI_DataType_S32},
    {DType::kInt64, STREW_DTYPE_INT, XLA_FFI_DataType_S64},
    {DType::kFloat64, STREW_DTYPE_FLOAT, XLA_FFI_DataType_F64},
    {DType::kFloat16, STREW_DTYPE_FLOAT, XLA_FFI_DataType_F16},
    {DType::kBFloat16, STREW_DTYPE_BFLOAT, XLA_FFI_DataType_BF16},
    {DType::kBool, STREW_DTYPE_BOOL, XLA_FFI_DataType_PRED},
    {DType::kInt8, STREW_DTYPE_INT, XLA_FFI_DataType_S8},
    {DType::kInt16, STREW_DTYPE_INT, XLA_FFI_DataType_S16},
    {DType::kUInt8, STREW_DTYPE_UINT, XLA_FFI_DataType_U8},
    {DType::kUInt16, STREW_DTYPE_UINT, XLA_FFI_DataType_U16},
    {DType::kUInt32, STREW_DTYPE_UINT, XLA_FFI_DataType_U32},
    {DType::kUInt64, STREW_DTYPE_UINT, XLA_FFI_DataType_U64},
    {DType::kComplex64, STREW_DTYPE_COMPLEX, XLA_FFI_DataType_C64},
    {DType::kComplex128, STREW_DTYPE_COMPLEX, XLA_FFI_DataType_C128},
});

/// Null if there is none.
template <class Predicate>
const ElementType* find_element_type(Predicate matches) {
  const auto found = std::find_if(kElementTypes.begin(), kElementTypes.end(), matches);
  return found == kElementTypes.end() ? nullptr : &*found;
}

}  // namespace strew::python::xla
