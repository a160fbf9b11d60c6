#include <strew/context.h>
#include <unistd.h>

namespace strew {

Machine Machine::current() {
  static const Machine measured = [] {
    Machine machine;
    const auto read = [](int name, std::int64_t& bytes) {
      if (const std::int64_t reported = sysconf(name); reported > 0) bytes = reported;
    };
    read(_SC_LEVEL1_DCACHE_SIZE, machine.l1_bytes);
    read(_SC_LEVEL2_CACHE_SIZE, machine.l2_bytes);
    read(_SC_LEVEL3_CACHE_SIZE, machine.l3_bytes);
    machine.vector_bytes = 16 << static_cast<int>(widest_isa());
    return machine;
  }();
  Machine machine = measured;
  machine.cores = get_num_threads();
  return machine;
}

}  // namespace strew
