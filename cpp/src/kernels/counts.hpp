// Counting by bitsets, with a bit for each row, and by scattering.
#pragma once

#include <cstddef>
#include <cstdint>

namespace bayesrule::internal {

constexpr std::size_t kWordRows = 64;   // Rows in a word of a bitset.
constexpr std::size_t kLineWords = 8;   // Runs of words are multiples of this.
constexpr std::size_t kPairedSets = 4;  // Sets that `count_common` takes at once.

struct CountKernels {
  // The size of table up to which bitsets count faster than scattering does.
  std::size_t (*most_bit_cells)();

  // Sets bit r of bits[v * value_step + w * word_step] to whether codes[64 w + r] is v.
  void (*mark)(const std::uint8_t* codes, std::size_t n_words, std::size_t levels,
               std::uint64_t* bits, std::size_t value_step, std::size_t word_step);

  // out = a & b. Returns whether any bit of it is set.
  bool (*intersect)(const std::uint64_t* a, const std::uint64_t* b, std::size_t n_words,
                    std::uint64_t* out);

  // counts[s] += the bits that `mask` shares with set s. The sets are `pitch` words apart.
  void (*count_masked)(const std::uint64_t* mask, const std::uint64_t* sets, std::size_t n_sets,
                       std::size_t pitch, std::size_t n_words, double* counts);

  // `bits` is words by `pitch` sets. For the kPairedSets sets from `first` on, out[i * pitch + b]
  // is the number of bits that set first + i shares with set b, for every b >= first.
  void (*count_common)(const std::uint64_t* bits, std::size_t n_words, std::size_t pitch,
                       std::size_t first, std::int64_t* out);

  // Appends an axis: cells = cells * levels + codes. A missing code takes the row's weight away.
  void (*extend_narrow)(const std::uint8_t* codes, std::int32_t levels, std::size_t n,
                        std::int32_t* cells, std::int32_t* known);
  void (*extend_wide)(const std::int32_t* codes, std::int32_t levels, std::size_t n,
                      std::int32_t* cells, std::int32_t* known);

  // table[cells] += weights, or 1 if that is null, where `known`.
  void (*scatter)(const std::int32_t* cells, const std::int32_t* known, const double* weights,
                  std::size_t n, double* table);

  // Sets bit x + 1 of `seen` for each cell that is not NaN. Returns false, and sets none, unless
  // all of them are integers in [-1, 63). n is a multiple of 8.
  bool (*mark_small)(const double* x, std::size_t n, std::uint64_t* seen);

  // to = from, for codes under 256.
  void (*narrow)(const std::int32_t* from, std::size_t n, std::uint8_t* to);

  static const CountKernels baseline, avx2, avx512;
};

}  // namespace bayesrule::internal
