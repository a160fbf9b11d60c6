// Reads the files of /proc and /sys. A stream would allocate, which a call in a workspace may not.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>

namespace strew::cpu {

/// The start of a file, as a C string. It is empty if the file cannot be read.
inline std::array<char, 256> read_system_file(const char* path) {
  std::array<char, 256> text = {};
  if (const int file = open(path, O_RDONLY | O_CLOEXEC); file >= 0) {
    if (read(file, text.data(), text.size() - 1) < 0) text[0] = '\0';
    close(file);
  }
  return text;
}

}  // namespace strew::cpu
