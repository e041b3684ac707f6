// Views of the caller's data. Nothing here owns or copies it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>

namespace bayesrule {

enum class Type : std::uint8_t { f64, f32, i8, i16, i32, i64, u8, u16, u32, u64 };

template <class T>
constexpr Type type_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8);
  if (std::is_floating_point_v<T>) return sizeof(T) == 8 ? Type::f64 : Type::f32;
  const int doublings = (sizeof(T) >= 2) + (sizeof(T) >= 4) + (sizeof(T) >= 8);
  return static_cast<Type>(static_cast<int>(std::is_signed_v<T> ? Type::i8 : Type::u8) + doublings);
}

// One column of a data frame.
struct Column {
  const void* data;
  Type type;
  std::ptrdiff_t stride;  // in bytes
};

// Translates the integers of a categorical column to the model's codes while they are read.
// Value v becomes codes[v - first], or v - first where `codes` is empty. Any other value, and any
// code that the model lacks, is missing.
struct Recoding {
  std::int64_t first = 0;
  std::span<const std::int32_t> codes = {};
};

// How a model reads one column.
struct Coding {
  enum Kind { number, category, binned };

  Kind kind = number;
  std::int32_t levels = 0;            // Categories, or bins: one more than the cuts.
  std::span<const double> cuts = {};  // Ascending. A value on a cut falls in the lower bin.
};

// Compressed sparse rows, as in SciPy. Row r stores the cells from starts[r] to starts[r + 1], and
// its other cells are 0. All three arrays are contiguous, and the first two have `index_type`.
struct Sparse {
  template <class Index, class T>
  Sparse(std::span<const Index> starts, std::span<const Index> columns, const T* values)
      : Sparse(starts.data(), columns.data(), type_of<Index>(), values, type_of<T>(),
               columns.size()) {}

  Sparse(const void* starts, const void* columns, Type index_type, const void* values,
         Type value_type, std::size_t n_stored)
      : starts(starts),
        columns(columns),
        values(values),
        index_type(index_type),
        value_type(value_type),
        n_stored(n_stored) {}

  const void* starts;  // One more than the rows.
  const void* columns;
  const void* values;
  Type index_type;  // i32 or i64
  Type value_type;
  std::size_t n_stored;
};

// A batch of rows. NaN is a missing cell, and categories are given by their codes.
struct Rows {
  // A C-order matrix.
  template <class T>
  Rows(const T* data, std::size_t n_rows, std::size_t n_columns)
      : Rows(data, n_rows, n_columns, static_cast<std::ptrdiff_t>(n_columns), 1) {}

  // A matrix with strides counted in elements.
  template <class T>
  Rows(const T* data, std::size_t n_rows, std::size_t n_columns, std::ptrdiff_t row_stride,
       std::ptrdiff_t column_stride)
      : Rows(Column{data, type_of<T>(), row_stride * std::ptrdiff_t{sizeof(T)}},
             column_stride * std::ptrdiff_t{sizeof(T)}, n_rows, n_columns) {}

  // A matrix of any type, from its first column and the bytes between columns.
  Rows(Column first, std::ptrdiff_t column_stride, std::size_t n_rows, std::size_t n_columns)
      : n_rows(n_rows), n_columns(n_columns), first(first), column_stride(column_stride) {}

  // Separate columns, each of its own type.
  Rows(std::span<const Column> columns, std::size_t n_rows)
      : n_rows(n_rows), n_columns(columns.size()), columns(columns) {}

  // For the multinomial and Bernoulli models. No row may store a column twice.
  Rows(const Sparse& sparse, std::size_t n_rows, std::size_t n_columns)
      : n_rows(n_rows), n_columns(n_columns), sparse(sparse) {}

  Column column(std::size_t j) const {
    if (!columns.empty()) return columns[j];
    const auto offset = static_cast<std::ptrdiff_t>(j) * column_stride;
    return {static_cast<const char*>(first.data) + offset, first.type, first.stride};
  }

  std::size_t n_rows;
  std::size_t n_columns;
  Column first = {};
  std::ptrdiff_t column_stride = 0;
  std::span<const Column> columns = {};      // Empty for a matrix.
  std::span<const Recoding> recodings = {};  // Empty, or one for each column.
  std::optional<Sparse> sparse = {};
};

}  // namespace bayesrule
