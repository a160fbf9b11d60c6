#include <strew/context.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "cpu/system_file.h"

namespace strew {
namespace {

/// sysconf would give no sizes on Arm, and on AMD the third cache of the whole socket.
Machine measure() {
  Machine machine;
  const std::array sizes = {&machine.l1_bytes, &machine.l2_bytes, &machine.l3_bytes};
  for (int index = 0;; ++index) {
    const auto read = [index](const char* field) {
      std::array<char, 80> path;
      std::snprintf(path.data(), path.size(), "/sys/devices/system/cpu/cpu0/cache/index%d/%s",
                    index, field);
      return cpu::read_system_file(path.data());
    };
    const std::size_t level = std::atoi(read("level").data());
    if (level == 0) break;
    const std::int64_t kibibytes = std::atoll(read("size").data());
    const bool holds_data = !std::string_view(read("type").data()).starts_with("Instruction");
    if (holds_data && level <= sizes.size() && kibibytes > 0) {
      *sizes[level - 1] = kibibytes << 10;
    }
  }
  machine.vector_bytes = 16 << static_cast<int>(widest_isa());
  return machine;
}

}  // namespace

Machine Machine::current() {
  static const Machine measured = measure();
  Machine machine = measured;
  machine.cores = get_num_threads();
  return machine;
}

}  // namespace strew
