// The layout that kernels work on: a few rows, transposed so that SIMD lanes are rows.
#pragma once

#include <cstddef>
#include <cstdint>

namespace bayesrule::internal {

// Panels are padded to a multiple of this many rows: the widest vector of any instruction set.
constexpr std::size_t kPadding = 8;

// `count` lines of `width` doubles, `pitch` apart. A line holds one column, or one class's scores,
// of every row. Lanes never mix, so a row's result does not depend on its place in a batch.
struct Panel {
  double* data;
  std::size_t count;
  std::size_t width;  // a multiple of kPadding
  std::size_t pitch;  // likewise

  [[gnu::always_inline]] double* operator[](std::size_t line) const { return data + line * pitch; }
};

// Some lines of a panel: the columns that one term reads.
struct Selection {
  Panel panel;
  const std::int32_t* lines;
  std::size_t count;

  [[gnu::always_inline]] double* operator[](std::size_t j) const {
    return panel[static_cast<std::size_t>(lines[j])];
  }
};

}  // namespace bayesrule::internal
