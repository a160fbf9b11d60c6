#include <strew/strew.h>
#include <strew/strew_c.h>

#include <cstdio>

int main() {
  const std::array ids = {2, 0, 2};
  try {
    const strew::Groups too_few(ids, {.num_segments = 2});
    return 1;
  } catch (const strew::IndexError&) {
    const strew::Tensor sums = strew::segment_sum(std::array{1.0, 5.0, 1.0}, ids);
    std::printf("%s: %g\n", strew_version(), sums.values<double>()[2]);
  }
}
