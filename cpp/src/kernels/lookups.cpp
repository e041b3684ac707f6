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

// Sums and products of one row run in this many chains, which hides their latency.
template <class E>
constexpr std::size_t kChains = E::kParts < 4 ? 4 : 2;

void sparse_sum(Entries entries, const std::size_t* starts, const std::int32_t* columns,
                const double* values, std::size_t n_rows, Results out) {
  for_width(entries.width, [&]<class E>(E) {
    constexpr std::size_t P = E::kParts, C = kChains<E>;
    for (std::size_t row = 0; row < n_rows; ++row) {
      typename E::Part total[C][P] = {};
      const auto add = [&](std::size_t chain, std::size_t i) {
        const double* entry = entries.data + static_cast<std::size_t>(columns[i]) * E::kWidth;
        unrolled<P>([&](std::size_t p) { total[chain][p] += E::part(entry, p) * values[i]; });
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

// Multiplies `product` by n entries of a slab.
template <class E>
BAYESRULE_INLINE void multiply(typename E::Part (&product)[E::kParts], const double* slab,
                               const std::uint32_t* places, std::size_t n) {
  constexpr std::size_t P = E::kParts, C = kChains<E>;
  const std::uint32_t* const end = places + n;
  if (n >= C) {
    typename E::Part chain[C][P];
    unrolled<C>([&](std::size_t c) {
      unrolled<P>([&](std::size_t p) { chain[c][p] = E::part(slab + places[c], p); });
    });
    for (places += C; places + C <= end; places += C) {
      unrolled<C>([&](std::size_t c) {
        unrolled<P>([&](std::size_t p) { chain[c][p] *= E::part(slab + places[c], p); });
      });
    }
    unrolled<C / 2>([&](std::size_t c) {
      unrolled<P>([&](std::size_t p) { product[p] *= chain[2 * c][p] * chain[2 * c + 1][p]; });
    });
  }
  for (; places < end; ++places) {
    unrolled<P>([&](std::size_t p) { product[p] *= E::part(slab + *places, p); });
  }
}

template <class E, bool kRescaled>
void add_products_as(const double* entries, ParentRows parent, ChildEntries children,
                     Results totals, double* exponents) {
  using Part = typename E::Part;
  constexpr std::size_t P = E::kParts;
  for (std::size_t i = 0; i < parent.count; ++i) {
    const std::size_t row = parent.rows[i], value = parent.values[row], at = row * totals.pitch;
    const double* slab = entries + value * parent.slab * E::kWidth;
    const std::uint32_t* places = children.of_rows + row * children.count;
    Part product[P], exponent[P] = {};
    unrolled<P>([&](std::size_t p) { product[p] = parent.weights[value] - Part{}; });
    if constexpr (!kRescaled) {
      multiply<E>(product, slab, places, children.count);
      unrolled<P>([&](std::size_t p) { E::part(totals.data + at, p) += product[p]; });
      continue;
    }
    for (std::size_t first = 0; first < children.count; first += children.safe_run) {
      const std::size_t left = children.count - first;
      multiply<E>(product, slab, places + first,
                  left < children.safe_run ? left : children.safe_run);
      unrolled<P>([&](std::size_t p) { E::normalise(product[p], exponent[p]); });
    }
    unrolled<P>([&](std::size_t p) {
      const Part own = product[p] > 0 ? exponent[p] : Part{} + kNoExponent;
      const Part before = E::part(exponents + at, p), after = own > before ? own : before;
      E::part(totals.data + at, p) =
          E::part(totals.data + at, p) * E::power_of_two(before - after) +
          product[p] * E::power_of_two(own - after);
      E::part(exponents + at, p) = after;
    });
  }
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

constexpr LookupKernels kTable = {sum_entries, extend, sparse_sum, add_products, scaled_log};

}  // namespace

const LookupKernels LookupKernels::BAYESRULE_ISA = kTable;

}  // namespace bayesrule::internal
