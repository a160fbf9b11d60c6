// Points Highway at the instruction set that the build names in STREW_TARGET.
//
// The set is switched on by Highway's pragmas, not by compiler flags. Inline functions from other
// headers thus stay baseline code, whichever copy of them the linker keeps.
#pragma once

#include "cpu/kernels/kernels.h"

#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLE_PCLMUL_AES
#define HWY_BASELINE_TARGETS STREW_HWY_TARGET

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#define STREW_UNROLLED _Pragma("GCC unroll 16")

namespace strew::cpu {

namespace hn = hwy::HWY_NAMESPACE;

constexpr Isa kThisIsa = Isa::STREW_TARGET;

}  // namespace strew::cpu
