// Sums and products of table entries. Here SIMD lanes are classes, and results are rows by classes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace bayesrule::internal {

// The entries of a table for one group of classes: entry e is at data + e * width.
struct Entries {
  const double* data;
  std::size_t width;  // 2, 4 or 8
};

// Results for the same group: row r is at data + r * pitch.
struct Results {
  double* data;
  std::size_t pitch;
};

// One parent's part in an average of one-dependence estimators.
struct ParentRows {
  std::size_t count;
  const std::uint32_t* rows;
  const std::uint32_t* values;  // By row: the parent's value, which selects a slab of entries.
  std::size_t slab;             // Entries in a slab.
  const double* weights;        // By value.
  // While it works on one slab, the kernel fetches the next ones: so many bytes for each row.
  std::size_t first_fetched, fetched_bytes;
};

struct ChildEntries {
  const std::uint32_t* of_rows;  // Rows by `count`: places in a slab, in doubles.
  std::size_t count;
  std::size_t safe_run;  // So many entries can be multiplied with no underflow or overflow.
};

struct LookupKernels {
  // out[r] = the sum over f of entry starts[f] + lines[f][r]. n_rows is a multiple of 8.
  void (*sum)(Entries entries, const std::size_t* starts, const std::int32_t* const* lines,
              std::size_t n_lines, std::size_t n_rows, Results out);

  // Appends an axis: out = before * levels + codes, or (size * levels) where `before` is `size` or
  // the code is `levels`. `out` may be `before`.
  void (*extend)(const std::int32_t* before, std::int32_t size, const std::int32_t* codes,
                 std::int32_t levels, std::size_t n_rows, std::int32_t* out);

  // codes = table[codes], or `missing` where a code is `size` or its entry is not in [0, missing).
  void (*recode)(const std::int32_t* table, std::int32_t size, std::int32_t missing,
                 std::size_t n_rows, std::int32_t* codes);

  // out[r] = the sum of values[i] times entry columns[i], for i from starts[r] to starts[r + 1].
  void (*sparse_sum)(Entries entries, const std::size_t* starts, const std::int32_t* columns,
                     const double* values, std::size_t n_rows, Results out);

  // Adds each row's weighted product of entries to totals * 2^exponents. `exponents` is left alone
  // where one safe run covers the children.
  void (*add_products)(Entries entries, const ParentRows& parent, const ChildEntries& children,
                       Results totals, double* exponents);

  // values = log(values * 2^exponents). n is a multiple of 8.
  void (*scaled_log)(double* values, const double* exponents, std::size_t n);

  static const LookupKernels baseline, avx2, avx512;
};

// The exponent that a total of zero starts with.
constexpr double kNoExponent = -1e15;

}  // namespace bayesrule::internal
