// How the examples show a result.
#pragma once

#include <strew/strew.h>

#include <iostream>

inline void print(const char* label, const strew::ConstView& array) {
  std::cout << label << ' ' << to_string(array.shape()) << ':';
  for (const float value : array.values<float>()) std::cout << ' ' << value;
  std::cout << '\n';
}
