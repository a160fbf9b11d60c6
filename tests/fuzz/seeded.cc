// Takes libFuzzer's place with any compiler: it replays the files that are named or, without any,
// feeds the target seeded bytes.

#include <fstream>
#include <iterator>
#include <vector>

#include "support/cover.h"
#include "support/random.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size);

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    std::ifstream file(argv[i], std::ios::binary);
    file.exceptions(std::ios::failbit);
    const std::vector<std::uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
  }
  strew::test::Random random(0);
  for (int left = argc > 1 ? 0 : strew::test::rounds(2500, 100'000); left > 0; --left) {
    std::vector<std::uint8_t> bytes(96);
    for (std::uint8_t& byte : bytes) byte = random.bits();
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
  }
}
