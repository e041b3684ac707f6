#include "kernels/transfer.hpp"

#include "kernels/simd.hpp"

namespace bayesrule::internal {
namespace {

// The caller's memory may be unaligned, so it is read as bytes.
template <class T>
BAYESRULE_INLINE double read_cell(const char* from) {
  T cell;
  __builtin_memcpy(&cell, from, sizeof cell);
  return static_cast<double>(cell);
}

template <class T>
BAYESRULE_INLINE Vec read_cells(const char* from) {
  Lanes<T> cells;
  __builtin_memcpy(&cells, from, sizeof cells);
  // GCC 12 splits these conversions into scalars or halves unless they are spelt out.
#if defined(__AVX512F__)
  if constexpr (__is_same(T, float)) return _mm512_maskz_cvtps_pd(0xff, cells);
#elif defined(__AVX2__)
  if constexpr (__is_same(T, float)) return _mm256_cvtps_pd(cells);
#endif
  if constexpr (sizeof(T) < 4) {
    Lanes<std::int32_t> wide;
    unrolled<kLanes>([&](std::size_t i) { wide[i] = cells[i]; });
    return __builtin_convertvector(wide, Vec);
  }
  return __builtin_convertvector(cells, Vec);
}

template <class T>
bool read_as(Column first, std::ptrdiff_t column_stride, std::size_t n_rows, RowSet rows,
             Panel out) {
  constexpr std::ptrdiff_t kSize = sizeof(T);
  const char* const base = static_cast<const char*>(first.data);
  const auto offset = [&](std::size_t i) {
    const std::size_t row = rows.indices ? rows.indices[i] : rows.first + i;
    return static_cast<std::ptrdiff_t>(row) * first.stride;
  };

  // The squares of all that is read. Fewer than 2^32 such sums below kMostSquares cannot overflow.
  constexpr bool kReal = __is_same(T, double) || __is_same(T, float);
  constexpr double kMostSquares = 0x1p980;
  Vec squares[4] = {};
  const auto noted = [&](Vec cells, std::size_t chain) {
    if constexpr (kReal) squares[chain % 4] = fma(cells, cells, squares[chain % 4]);
    return cells;
  };

  std::size_t done = 0;
  if (first.stride == kSize && !rows.indices) {
    done = rows.count / kLanes * kLanes;
    for (std::size_t j = 0; j < out.count; ++j) {
      const char* column = base + offset(0) + static_cast<std::ptrdiff_t>(j) * column_stride;
      for_each_block(done, [&](auto vectors, std::size_t row) {
        unrolled<vectors.value>([&](std::size_t v) {
          const std::size_t i = row + v * kLanes;
          // The next tile's part of this column: too many streams for the hardware to follow.
          __builtin_prefetch(column + (rows.count + i) * sizeof(T), 0, 2);
          store(out[j] + i, noted(read_cells<T>(column + i * sizeof(T)), v));
        });
      });
    }
  } else if (column_stride == kSize && first.stride > 0) {
    // The last vector of a row reaches into the next rows, so stop short of the array's end.
    const auto overhang = static_cast<std::ptrdiff_t>((kLanes - out.count % kLanes) % kLanes);
    const auto last = static_cast<std::ptrdiff_t>(n_rows - 1) * first.stride - overhang * kSize;
    const std::ptrdiff_t ahead = rows.indices ? 0 : offset(rows.count) - offset(0);
    for (; done + kLanes <= rows.count && offset(done + kLanes - 1) <= last; done += kLanes) {
      const char* from[kLanes];
      unrolled<kLanes>([&](std::size_t i) { from[i] = base + offset(done + i); });
      for (std::size_t j = 0; j < out.count; j += kLanes) {
        Vec block[kLanes];
        unrolled<kLanes>([&](std::size_t i) {
          __builtin_prefetch(from[i] + j * sizeof(T) + ahead, 0, 2);
          block[i] = noted(read_cells<T>(from[i] + j * sizeof(T)), i);
        });
        transpose(block);
        unrolled<kLanes>([&](std::size_t i) {
          if (j + i < out.count) store(out[j + i] + done, block[i]);
        });
      }
    }
  }

  for (std::size_t j = 0; j < out.count && done < out.width; ++j) {
    const char* column = base + static_cast<std::ptrdiff_t>(j) * column_stride;
    for (std::size_t i = rows.count / kLanes * kLanes; i < out.width; i += kLanes) {
      store(out[j] + i, Vec{});
    }
    double own = 0;
    for (std::size_t i = done; i < rows.count; ++i) {
      const double cell = out[j][i] = read_cell<T>(column + offset(i));
      if constexpr (kReal) own += cell * cell;
    }
    squares[0] += own;
  }
  return sum((squares[0] + squares[1]) + (squares[2] + squares[3])) < kMostSquares;
}

bool read(Column first, std::ptrdiff_t column_stride, std::size_t n_rows, RowSet rows, Panel out) {
  static constexpr decltype(&read) kByType[] = {
      read_as<double>,        read_as<float>,        read_as<std::int8_t>,  read_as<std::int16_t>,
      read_as<std::int32_t>,  read_as<std::int64_t>, read_as<std::uint8_t>, read_as<std::uint16_t>,
      read_as<std::uint32_t>, read_as<std::uint64_t>};
  return kByType[static_cast<int>(first.type)](first, column_stride, n_rows, rows, out);
}

std::size_t find_irregular(Panel cells, std::uint32_t* rows) {
  std::size_t found = 0;
  for_each_block(cells.width, [&](auto vectors, std::size_t row) {
    constexpr std::size_t V = vectors.value;
    Vec squares[V] = {};
    for (std::size_t j = 0; j < cells.count; ++j) {
      unrolled<V>([&](std::size_t v) {
        const Vec x = load(cells[j] + row + v * kLanes);
        squares[v] = fma(x, x, squares[v]);
      });
    }
    Vec all = {};
    unrolled<V>([&](std::size_t v) { all += squares[v]; });
    if (sum(all) < kInfinity) return;
    double norms[V * kLanes];
    unrolled<V>([&](std::size_t v) { store(norms + v * kLanes, squares[v]); });
    for (std::size_t i = 0; i < V * kLanes; ++i) {
      if (!(norms[i] < kInfinity)) rows[found++] = static_cast<std::uint32_t>(row + i);
    }
  });
  return found;
}

BAYESRULE_INLINE void store_codes(std::int32_t* to, Vec codes) {
  store(to, __builtin_convertvector(codes, Lanes<std::int32_t>));
}

void encode(const double* x, std::size_t width, double first, std::int32_t size,
            std::int32_t* codes) {
  const Vec missing = splat(size);
  for (std::size_t row = 0; row < width; row += kLanes) {
    const Vec cell = load(x + row);
    const Vec whole = min(abs((cell - first + 0x1.8p52) - 0x1.8p52), missing);
    store_codes(codes + row, whole + first == cell ? whole : missing);
  }
}

// Binary searches without branches, several at a time to hide their latency.
void search_cuts(const double* x, std::size_t width, const double* cuts, std::size_t n_cuts,
                 std::int32_t* codes) {
  for (std::size_t row = 0; row < width; row += kPadding, x += kPadding) {
    std::size_t below[kPadding] = {};
    for (std::size_t left = n_cuts; left > 1; left -= left / 2) {
      unrolled<kPadding>(
          [&](std::size_t i) { below[i] += (x[i] > cuts[below[i] + left / 2 - 1]) * (left / 2); });
    }
    unrolled<kPadding>([&](std::size_t i) {
      codes[row + i] =
          static_cast<std::int32_t>(x[i] == x[i] ? below[i] + (x[i] > cuts[below[i]]) : n_cuts + 1);
    });
  }
}

void bin(const double* x, std::size_t width, const double* cuts, std::size_t n_cuts,
         std::int32_t* codes) {
  if (n_cuts > 16 * kLanes) return search_cuts(x, width, cuts, n_cuts, codes);
  for_each_block(width, [&](auto vectors, std::size_t row) {
    constexpr std::size_t V = vectors.value;
    Vec cell[V], below[V] = {};
    unrolled<V>([&](std::size_t v) { cell[v] = load(x + row + v * kLanes); });
    for (std::size_t c = 0; c < n_cuts; ++c) {
      unrolled<V>([&](std::size_t v) { below[v] = cell[v] > cuts[c] ? below[v] + 1 : below[v]; });
    }
    const Vec missing = splat(static_cast<double>(n_cuts + 1));
    unrolled<V>([&](std::size_t v) {
      store_codes(codes + row + v * kLanes, cell[v] == cell[v] ? below[v] : missing);
    });
  });
}

void write(Panel in, std::size_t n_rows, double* out) {
  std::size_t row = 0;
  for (; row + kLanes <= n_rows; row += kLanes) {
    for (std::size_t k = 0; k < in.count; k += kLanes) {
      const std::size_t left = in.count - k;
      Vec block[kLanes];
      unrolled<kLanes>([&](std::size_t i) { block[i] = load(in[i < left ? k + i : k] + row); });
      transpose(block);
      double* to = out + row * in.count + k;
      if (left >= kLanes) {
        unrolled<kLanes>([&](std::size_t i) { store(to + i * in.count, block[i]); });
      } else {
        unrolled<kLanes>([&](std::size_t i) { store_first(to + i * in.count, block[i], left); });
      }
    }
  }
  for (; row < n_rows; ++row) {
    for (std::size_t k = 0; k < in.count; ++k) out[row * in.count + k] = in[k][row];
  }
}

constexpr TransferKernels kTable = {read, find_irregular, encode, bin, write};

}  // namespace

const TransferKernels TransferKernels::BAYESRULE_ISA = kTable;

}  // namespace bayesrule::internal
