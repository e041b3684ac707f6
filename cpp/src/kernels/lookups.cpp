#include "kernels/lookups.hpp"

#include "kernels/math.hpp"

namespace bayesrule::internal {
namespace {

// One entry: W doubles, in as few registers as hold them.
template <std::size_t W>
struct Entry {
  static constexpr std::size_t kWidth = W, kEach = W < kLanes ? W : kLanes, kParts = W / kEach;
  typedef double Part __attribute__((vector_size(kEach * sizeof(double)), aligned(8), may_alias));
  typedef std::uint64_t PartBits __attribute__((vector_size(kEach * sizeof(double))));

  BAYESRULE_INLINE static const Part& part(const double* entry, std::size_t p) {
    return reinterpret_cast<const Part*>(entry)[p];
  }
  BAYESRULE_INLINE static Part& part(double* entry, std::size_t p) {
    return reinterpret_cast<Part*>(entry)[p];
  }

  // 2^n for whole n <= 0, and 0 where that is not a normal number.
  BAYESRULE_INLINE static Part power_of_two(Part n) {
    const Part bounded = n > -1023 ? n : Part{} - 1023;
    return (Part)((PartBits)(bounded + (kRounder + 1023)) << 52);
  }

  // Moves the exponent of x >= 0 into `exponent`.
  BAYESRULE_INLINE static void normalise(Part& x, Part& exponent) {
    const PartBits biased = (PartBits)x >> 52;
    exponent += (Part)(biased | (PartBits)(Part{} + kRounder)) - (kRounder + 1023);
    x *= (Part)((2046 - biased) << 52);
  }
};

template <class Body>
BAYESRULE_INLINE void for_width(std::size_t width, Body body) {
  width == 2 ? body(Entry<2>{}) : width == 4 ? body(Entry<4>{}) : body(Entry<8>{});
}

void sum_entries(Entries entries, const std::size_t* starts, const std::int32_t* const* lines,
                 std::size_t n_lines, std::size_t n_rows, Results out) {
  for_width(entries.width, [&]<class E>(E) {
    constexpr std::size_t P = E::kParts, R = 8 / P;
    for (std::size_t row = 0; row < n_rows; row += R) {
      typename E::Part total[R][P] = {};
      for (std::size_t f = 0; f < n_lines; ++f) {
        const double* table = entries.data + starts[f] * E::kWidth;
        const auto* chosen = reinterpret_cast<const std::uint32_t*>(lines[f] + row);
        unrolled<R>([&](std::size_t r) {
          const double* entry = table + chosen[r] * E::kWidth;
          unrolled<P>([&](std::size_t p) { total[r][p] += E::part(entry, p); });
        });
      }
      unrolled<R>([&](std::size_t r) {
        double* to = out.data + (row + r) * out.pitch;
        unrolled<P>([&](std::size_t p) { E::part(to, p) = total[r][p]; });
      });
    }
  });
}

void extend(const std::int32_t* before, std::int32_t size, const std::int32_t* codes,
            std::int32_t levels, std::size_t n_rows, std::int32_t* out) {
  for (std::size_t row = 0; row < n_rows; row += kLanes) {
    const auto cell = load(before + row), code = load(codes + row);
    const auto is_known = (cell < size) & (code < levels);
    store(out + row, (is_known ? cell : size) * levels + (code & is_known));
  }
}

void recode(const std::int32_t* table, std::int32_t size, std::int32_t missing, std::size_t n_rows,
            std::int32_t* codes) {
#if defined(__AVX2__)
  // A short table stays in registers, eight entries to each.
  using Eight = std::int32_t __attribute__((vector_size(32), aligned(4), may_alias));
  constexpr std::int32_t kParts = 4;
  if (size <= 8 * kParts) {
    Eight parts[kParts];
    unrolled<kParts>([&](std::int32_t p) {
      const Eight held = Eight{0, 1, 2, 3, 4, 5, 6, 7} + 8 * p < size;
      const auto entries =
          (Eight)_mm256_maskload_epi32(table + (8 * p < size ? 8 * p : 0), (__m256i)held);
      parts[p] = (held & (entries >= 0) & (entries < missing)) ? entries : missing;
    });
    for (std::size_t row = 0; row < n_rows; row += 8) {
      Eight& code = *reinterpret_cast<Eight*>(codes + row);
      Eight found = Eight{} + missing;
      unrolled<kParts>([&](std::int32_t p) {
        const auto entry = (Eight)_mm256_permutevar8x32_epi32((__m256i)parts[p], (__m256i)code);
        found = code >> 3 == p ? entry : found;
      });
      code = found;
    }
    return;
  }
#endif
  for (std::size_t row = 0; row < n_rows; ++row) {
    // Without a branch, which gaps at random would defeat.
    const std::int32_t found = table[codes[row] - (codes[row] == size)] | -(codes[row] == size);
    codes[row] =
        static_cast<std::uint32_t>(found) < static_cast<std::uint32_t>(missing) ? found : missing;
  }
}

void sparse_sum(Entries entries, const std::size_t* starts, const std::int32_t* columns,
                const double* values, std::size_t n_rows, Results out) {
  for_width(entries.width, [&]<class E>(E) {
    // A row's sum runs in C chains, which hides their latency.
    constexpr std::size_t P = E::kParts, C = P < 4 ? 4 : 2, kAhead = 48;
    const std::size_t last = starts[n_rows] - 1;
    for (std::size_t row = 0; row < n_rows; ++row) {
      typename E::Part total[C][P] = {};
      const auto add = [&](std::size_t chain, std::size_t i) {
        const auto entry = [&](std::size_t at) { return entries.data + columns[at] * E::kWidth; };
        __builtin_prefetch(entry(i + kAhead < last ? i + kAhead : last));
        unrolled<P>([&](std::size_t p) { total[chain][p] += E::part(entry(i), p) * values[i]; });
      };
      std::size_t i = starts[row];
      for (; i + C <= starts[row + 1]; i += C) unrolled<C>([&](std::size_t c) { add(c, i + c); });
      for (; i < starts[row + 1]; ++i) add(0, i);
      unrolled<P>([&](std::size_t p) {
        unrolled<C - 1>([&](std::size_t c) { total[0][p] += total[c + 1][p]; });
        E::part(out.data + row * out.pitch, p) = total[0][p];
      });
    }
  });
}

// Multiplies each of R rows' products by the entries of its slab at some of its places.
template <class E, std::size_t R>
BAYESRULE_INLINE void multiply(typename E::Part (&product)[R][E::kParts], const double* (&slab)[R],
                               const std::uint32_t* (&places)[R], std::size_t j, std::size_t end) {
  constexpr std::size_t P = E::kParts;
  typename E::Part odd[R][P];
  unrolled<R>([&](std::size_t r) {
    unrolled<P>([&](std::size_t p) { odd[r][p] = 1 - typename E::Part{}; });
  });
  for (; j + 2 <= end; j += 2) {
    unrolled<R>([&](std::size_t r) {
      std::uint64_t two;  // Loads are the limit, so one brings two places.
      __builtin_memcpy(&two, places[r] + j, sizeof two);
      unrolled<P>([&](std::size_t p) {
        product[r][p] *= E::part(slab[r] + (two & 0xffffffff), p);
        odd[r][p] *= E::part(slab[r] + (two >> 32), p);
      });
    });
  }
  unrolled<R>([&](std::size_t r) {
    unrolled<P>([&](std::size_t p) {
      if (j < end) odd[r][p] *= E::part(slab[r] + places[r][j], p);
      product[r][p] *= odd[r][p];
    });
  });
}

// total * 2^scale += x * 2^exponent
template <class E, class Part>
BAYESRULE_INLINE void add_scaled(double* total, double* scale, std::size_t p, Part x,
                                 Part exponent) {
  const Part own = x > 0 ? exponent : Part{} + kNoExponent;
  const Part before = E::part(scale, p), after = own > before ? own : before;
  E::part(total, p) =
      E::part(total, p) * E::power_of_two(before - after) + x * E::power_of_two(own - after);
  E::part(scale, p) = after;
}

template <class E, bool kRescaled>
void add_products_as(const double* entries, ParentRows parent, ChildEntries children,
                     Results totals, double* exponents) {
  using Part = typename E::Part;
  constexpr std::size_t P = E::kParts, kTogether = 4 / P, kRowsAhead = 8;
  const char* fetched = reinterpret_cast<const char*>(entries) + parent.first_fetched;
  const auto add_rows = [&](auto together, std::size_t i) {
    constexpr std::size_t R = together.value;
    const double* slab[R];
    const std::uint32_t* places[R];
    Part product[R][P], exponent[R][P] = {};
    unrolled<R>([&](std::size_t r) {
      const std::size_t row = parent.rows[i + r], value = parent.values[row];
      slab[r] = entries + value * parent.slab * E::kWidth;
      places[r] = children.of_rows + row * children.count;
      unrolled<P>([&](std::size_t p) { product[r][p] = parent.weights[value] - Part{}; });
      if (i + r + kRowsAhead >= parent.count) return;
      const std::uint32_t* later =
          children.of_rows + parent.rows[i + r + kRowsAhead] * children.count;
      __builtin_prefetch(later);
      __builtin_prefetch(later + 16);
    });
    for (std::size_t byte = 0; byte < R * parent.fetched_bytes; byte += 64) {
      __builtin_prefetch(fetched + i * parent.fetched_bytes + byte);
    }
    if constexpr (!kRescaled) multiply<E>(product, slab, places, 0, children.count);
    for (std::size_t j = 0; kRescaled && j < children.count; j += children.safe_run) {
      const std::size_t end = j + children.safe_run;
      multiply<E>(product, slab, places, j, end < children.count ? end : children.count);
      unrolled<R>([&](std::size_t r) {
        unrolled<P>([&](std::size_t p) { E::normalise(product[r][p], exponent[r][p]); });
      });
    }
    unrolled<R>([&](std::size_t r) {
      const std::size_t at = parent.rows[i + r] * totals.pitch;
      unrolled<P>([&](std::size_t p) {
        if (!kRescaled) E::part(totals.data + at, p) += product[r][p];
        if (kRescaled)
          add_scaled<E>(totals.data + at, exponents + at, p, product[r][p], exponent[r][p]);
      });
    });
  };
  std::size_t i = 0;
  for (; i + kTogether <= parent.count; i += kTogether) add_rows(Count<kTogether>{}, i);
  for (; i < parent.count; ++i) add_rows(Count<1>{}, i);
}

void add_products(Entries entries, const ParentRows& parent, const ChildEntries& children,
                  Results totals, double* exponents) {
  for_width(entries.width, [&]<class E>(E) {
    const bool rescaled = children.count > children.safe_run;
    (rescaled ? add_products_as<E, true> : add_products_as<E, false>)(entries.data, parent,
                                                                      children, totals, exponents);
  });
}

void scaled_log(double* values, const double* exponents, std::size_t n) {
  for (std::size_t i = 0; i < n; i += kLanes) {
    store(values + i, log(load(values + i)) + load(exponents + i) * (kLog2High + kLog2Low));
  }
}

constexpr LookupKernels kTable = {sum_entries, extend,       recode,
                                  sparse_sum,  add_products, scaled_log};

}  // namespace

const LookupKernels LookupKernels::BAYESRULE_ISA = kTable;

}  // namespace bayesrule::internal
