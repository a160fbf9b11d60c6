// Chooses the kernels' instruction set. Doing it here rather than through Highway's dispatch lets
// each call set a cap, and leaves no need for libhwy at run time.

#include "cpu/kernels/kernels.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

namespace strew {
namespace {

constexpr std::array kIsas = {Isa::kBaseline, Isa::kAvx2, Isa::kAvx512};

Isa widest_isa_of_cpu() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("sse4.2")) throw DeviceError("strew needs a CPU with SSE4.2");
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
      !__builtin_cpu_supports("fma")) {
    return Isa::kBaseline;
  }
  const bool has_avx512 = __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return has_avx512 ? Isa::kAvx512 : Isa::kAvx2;
#else
  return Isa::kBaseline;
#endif
}

Isa cap_from_environment() {
  const char* value = std::getenv("STREW_ISA");
  if (value == nullptr || *value == '\0') return kIsas.back();
  for (const Isa isa : kIsas) {
    if (name(isa) == value) return isa;
  }
  throw ValueError("STREW_ISA is '" + std::string(value) +
                   "', but must be baseline, avx2 or avx512");
}

}  // namespace

std::string_view name(Isa isa) {
  constexpr std::array<std::string_view, kIsas.size()> kNames = {"baseline", "avx2", "avx512"};
  return kNames.at(static_cast<std::size_t>(isa));
}

Isa widest_isa() {
  static const Isa widest = std::min(widest_isa_of_cpu(), cap_from_environment());
  return widest;
}

namespace cpu {
namespace {

/// The kernels of the widest of the built sets, given narrowest first, that is at most `limit`.
template <Isa... kBuilt>
const Kernels& widest_built(Isa limit) {
  static constexpr std::array kBuiltIsas = {kBuilt...};
  static constexpr std::array kTables = {
      Kernels{&Target<kBuilt>::fold, &Target<kBuilt>::apply, &Target<kBuilt>::fold_heads,
              &Target<kBuilt>::winners, &Target<kBuilt>::softmax, &Target<kBuilt>::dot,
              &Target<kBuilt>::ids, &Target<kBuilt>::moves}...};
  for (std::size_t i = kTables.size(); i-- > 0;) {
    if (kBuiltIsas[i] <= limit) return kTables[i];
  }
  throw ValueError("this build of strew has no kernels for " + std::string(name(limit)));
}

}  // namespace

const Kernels& kernels_for(std::optional<Isa> cap) {
  return widest_built<STREW_BUILT_ISAS>(std::min(widest_isa(), cap.value_or(kIsas.back())));
}

}  // namespace cpu
}  // namespace strew
