// Prints the nanoseconds that a call with 8 indices takes from C++, as a JSON object.
#include <strew/strew.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <vector>

namespace {

constexpr std::int64_t kRows = 100;
constexpr std::int64_t kWidth = 16;
constexpr std::int64_t kCount = 8;
constexpr std::int64_t kSegments = 4;

template <class Call>
double median_nanoseconds(Call call) {
  constexpr int kBatch = 2000;
  std::array<double, 51> samples{};
  for (double& sample : samples) {
    const auto start = std::chrono::steady_clock::now();
    for (int repeat = 0; repeat < kBatch; ++repeat) call();
    const auto elapsed = std::chrono::steady_clock::now() - start;
    sample = std::chrono::duration<double, std::nano>(elapsed).count() / kBatch;
  }
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

}  // namespace

int main() try {
  std::vector<float> table(kRows * kWidth, 1.0F);
  std::vector<float> rows(kCount * kWidth, 0.5F);
  std::vector<float> means(kSegments * kWidth);
  const std::vector<std::int64_t> ids{61, 3, 98, 17, 42, 3, 75, 29};
  const std::vector<std::int64_t> segment_ids{0, 0, 0, 1, 2, 2, 3, 3};

  const strew::View data(table, {kRows, kWidth});
  const strew::View updates(rows, {kCount, kWidth});
  const strew::View out(means, {kSegments, kWidth});
  const strew::ConstView coordinates(ids, {kCount, 1});

  const auto add = [&] { strew::scatter_nd_add(data, coordinates, updates, {.out = data}); };
  const auto max = [&] { strew::scatter_nd_max(data, coordinates, updates, {.out = data}); };
  const auto mean = [&] { strew::sparse_segment_mean(data, ids, segment_ids, {.out = out}); };
  const auto gather = [&] { strew::gather_nd(data, coordinates, {.out = updates}); };
  std::cout << R"({"scatter_nd_add": )" << median_nanoseconds(add);
  std::cout << R"(, "scatter_nd_max": )" << median_nanoseconds(max);
  std::cout << R"(, "sparse_segment_mean": )" << median_nanoseconds(mean);
  std::cout << R"(, "gather_nd": )" << median_nanoseconds(gather) << "}\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
