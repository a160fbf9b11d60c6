// Points Highway at the instruction set that the build names in STREW_TARGET.
//
// The set is switched on by Highway's pragmas, not by compiler flags. Inline functions from other
// headers thus stay baseline code, whichever copy of them the linker keeps.
#pragma once

#include "cpu/kernels/kernels.h"

#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLE_PCLMUL_AES
#define HWY_BASELINE_TARGETS STREW_HWY_TARGET
#define HWY_IS_DEBUG_BUILD 0  // Its assertions call libhwy, which strew does not link.

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#define STREW_UNROLLED _Pragma("GCC unroll 16")

/// No step of the loop that follows reads what an earlier one wrote. Clang finds that out as it
/// runs, and would warn wherever a sanitizer keeps it from acting on the hint.
#ifdef __clang__
#define STREW_INDEPENDENT
#else
#define STREW_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace strew::cpu {

namespace hn = hwy::HWY_NAMESPACE;

constexpr Isa kThisIsa = Isa::STREW_TARGET;

}  // namespace strew::cpu
