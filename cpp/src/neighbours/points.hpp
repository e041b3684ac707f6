// Points and queries as plain matrices, a row at a time.
#pragma once

#include <cstring>

#include "bayesrule/arrays.hpp"
#include "kernels/panel.hpp"
#include "rows/limits.hpp"

namespace bayesrule::internal {

// Writes the first n_rows of a tile's cells as a C-order matrix.
void copy_rows(Selection cells, std::size_t n_rows, double* out);

// A view of a C-order matrix of float64 or float32, which need not be aligned.
struct Points {
  Points(const double* data, std::size_t n, std::size_t d) : data(data), n(n), d(d) {}

  // Throws Error unless the array is such a matrix.
  explicit Points(const Array& array);

  // Returns body(cell), where cell(row, column) reads a double.
  template <class Body>
  auto read(Body body) const {
    return single ? body(Reader<float>{data, d}) : body(Reader<double>{data, d});
  }

  void copy_row(std::size_t row, double* out) const {
    read([&](auto cell) {
      for (std::size_t j = 0; j < d; ++j) out[j] = cell(row, j);
    });
  }

  // Whether these rows have no gap, and no cell for which is_too_large holds.
  bool are_squarable(std::size_t begin, std::size_t end) const;

  const void* data;
  std::size_t n, d;
  bool single = false;

 private:
  template <class T>
  struct Reader {
    double operator()(std::size_t row, std::size_t column) const {
      T value;
      std::memcpy(&value, static_cast<const char*>(data) + (row * d + column) * sizeof(T),
                  sizeof(T));
      return value;
    }
    const void* data;
    std::size_t d;
  };
};

}  // namespace bayesrule::internal
