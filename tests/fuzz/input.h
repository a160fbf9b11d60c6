// Reads a fuzzer's bytes as choices. Past their end, every choice is the first.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>

namespace strew::test {

class Input {
 public:
  explicit Input(std::span<const std::uint8_t> bytes) : bytes_(bytes) {}

  std::uint64_t bits(int count) {
    std::uint64_t value = 0;
    for (int done = 0; done < count && !bytes_.empty(); done += 8, bytes_ = bytes_.subspan(1)) {
      value |= std::uint64_t{bytes_.front()} << done;
    }
    return value;
  }

  /// In [0, count).
  std::int64_t below(std::int64_t count) {
    return static_cast<std::int64_t>(bits(count <= 256 ? 8 : 24) % count);
  }

  int between(int low, int high) { return low + static_cast<int>(below(high - low + 1)); }

  bool one_in(int count) { return below(count) == count - 1; }

  /// Within 2 of a power of two, of either sign: where arithmetic overflows.
  std::int64_t edge() {
    const std::uint64_t power = std::uint64_t{1} << below(64);
    const std::uint64_t value = power + between(-2, 2);
    return static_cast<std::int64_t>(one_in(4) ? -value : value);
  }

  template <class Range>
  auto pick(const Range& choices) {
    return std::data(choices)[below(std::ssize(choices))];
  }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return std::data(choices)[below(std::ssize(choices))];
  }

  /// An enumerator from the first up to `last`.
  template <class Enum>
  Enum up_to(Enum last) {
    return static_cast<Enum>(below(static_cast<int>(last) + 1));
  }

 private:
  std::span<const std::uint8_t> bytes_;
};

}  // namespace strew::test
