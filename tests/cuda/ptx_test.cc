// Reads the PTX that nvcc left in the kernels' object files.
#include <cxxabi.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <memory>
#include <sstream>
#include <string>

namespace strew::test {
namespace {

std::string demangled(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : symbol;
}

/// The PTX of each kernel, by name.
std::map<std::string, std::string> kernels() {
  std::map<std::string, std::string> found;
  std::istringstream paths(STREW_KERNEL_OBJECTS);
  for (std::string path; std::getline(paths, path, '|');) {
    std::ifstream object(path, std::ios::binary);
    std::string* code = nullptr;
    for (std::string line; std::getline(object, line);) {
      if (const std::size_t at = line.find(".entry "); at != std::string::npos) {
        const std::size_t name = line.find(' ', at) + 1;
        code = &found[demangled(line.substr(name, line.find('(', name) - name))];
      }
      if (code != nullptr) *code += line;
    }
  }
  return found;
}

TEST(Ptx, WideRowKernelsLoadSixteenBytesAtATime) {
  int wide_kernels = 0;
  for (const auto& [name, code] : kernels()) {
    const auto is = [&name = name](const char* part) {
      return name.find(part) != std::string::npos;
    };
    const bool reads_runs = is("FoldRuns<") || is("FoldSoftmax<");
    const bool has_lanes = reads_runs || is("FoldLoadedTable<") || is("DotRows<");
    if (has_lanes ? is(", 1>") : !is("WideUnit>")) continue;
    ++wide_kernels;
    // Only the rows that are folded, out of all that such a kernel loads, are marked as read-only.
    EXPECT_NE(code.find(reads_runs ? "ld.global.nc.v4." : "ld.global.v4."), std::string::npos)
        << name;
  }
  EXPECT_GE(wide_kernels, 42);
}

TEST(Ptx, NoSumOrProductIsFusedOrFlushedToZero) {
  const auto all = kernels();
  ASSERT_FALSE(all.empty());
  for (const auto& [name, code] : all) {
    // The driver may fuse a mul that names no rounding mode.
    for (const char* instruction :
         {"fma.", "mul.f32", "mul.f64", ".ftz.", ".approx.", "div.full."}) {
      EXPECT_EQ(code.find(instruction), std::string::npos) << instruction << " in " << name;
    }
  }
}

}  // namespace
}  // namespace strew::test
