#include <strew/context.h>

#include <array>
#include <fstream>
#include <string>

namespace strew {
namespace {

/// sysconf would give no sizes on Arm, and on AMD the third cache of the whole socket.
Machine measure() {
  Machine machine;
  const std::array sizes = {&machine.l1_bytes, &machine.l2_bytes, &machine.l3_bytes};
  for (int index = 0;; ++index) {
    const std::string cache = "/sys/devices/system/cpu/cpu0/cache/index" + std::to_string(index);
    std::size_t level = 0;
    std::string type;
    std::int64_t kibibytes = 0;
    if (!(std::ifstream(cache + "/level") >> level)) break;
    std::ifstream(cache + "/type") >> type;
    std::ifstream(cache + "/size") >> kibibytes;
    if (type != "Instruction" && level - 1 < sizes.size() && kibibytes > 0) {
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
