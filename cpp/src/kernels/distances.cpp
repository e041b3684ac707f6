#include "kernels/distances.hpp"

#include "kernels/masks.hpp"

namespace bayesrule::internal {
namespace {

constexpr std::size_t kBlockVectors = kBlockPoints / kLanes;

// The running distances from a query to a vector of points.
template <Norm kNorm>
struct Total {
  BAYESRULE_INLINE void add(Vec x, Vec q) {
    const Vec step = x - q;
    const Vec part = kNorm == Norm::squares || kNorm == Norm::shared_squares ? step * step  //
                                                                             : abs(step);
    if constexpr (kNorm < Norm::shared_squares) {
      value += part;
    } else {
      const auto known = step == step;
      shared = known ? shared + 1 : shared;
      if constexpr (kNorm == Norm::shared_angle) {
        value = known ? value + x * q : value;
        x_squared = known ? x_squared + x * x : x_squared;
        q_squared = known ? q_squared + q * q : q_squared;
      } else {
        value = known ? value + part : value;
      }
    }
  }

  BAYESRULE_INLINE Vec result(double d) const {
    if constexpr (kNorm < Norm::shared_squares) return value;
    if constexpr (kNorm != Norm::shared_angle) return value * (d / shared);
    const Vec lengths = sqrt(x_squared * q_squared);
    const Vec chord = lengths > 0 ? max(2 - 2 * value / lengths, Vec{}) : splat(2);
    return ((shared > 0) & (x_squared < kInfinity)) ? chord : splat(kInfinity);
  }

  Vec value = {}, shared = {}, x_squared = {}, q_squared = {};
};

template <Norm kNorm>
std::size_t within_as(PointBlocks points, const double* query, double bound,
                      std::uint32_t first_slot, Neighbour* out) {
  std::size_t found = 0;
  const auto measure = [&](auto vectors, std::size_t first) __attribute__((always_inline)) {
    constexpr std::size_t V = vectors.value;
    const double* cells[V];
    unrolled<V>([&](std::size_t v) { cells[v] = points.at((first + v) * kLanes); });
    Total<kNorm> total[V];
    for (std::size_t j = 0; j < points.d; ++j) {
      const Vec q = splat(query[j]);
      unrolled<V>([&](std::size_t v) { total[v].add(load(cells[v] + j * kBlockPoints), q); });
    }
    double distances[V * kLanes];
    std::uint64_t near = 0;
    unrolled<V>([&](std::size_t v) {
      const Vec distance = total[v].result(static_cast<double>(points.d));
      store(distances + v * kLanes, distance);
      near |= std::uint64_t{lanes_at_most(distance, splat(bound))} << v * kLanes;
    });
    for_each_bit(near, [&](std::size_t i) {
      out[found++] = {distances[i], static_cast<std::uint32_t>(first_slot + first * kLanes + i)};
    });
  };
  for_each_four(points.count * kBlockVectors, measure);
  return found;
}

std::size_t within(Norm norm, PointBlocks points, const double* query, double bound,
                   std::uint32_t first_slot, Neighbour* out) {
  const auto as = norm == Norm::squares             ? within_as<Norm::squares>
                  : norm == Norm::magnitudes        ? within_as<Norm::magnitudes>
                  : norm == Norm::shared_squares    ? within_as<Norm::shared_squares>
                  : norm == Norm::shared_magnitudes ? within_as<Norm::shared_magnitudes>
                                                    : within_as<Norm::shared_angle>;
  const std::size_t count = as(points, query, bound, first_slot, out);
  presort(out, count, [](Neighbour point) {
    return static_cast<std::int32_t>(__builtin_bit_cast(std::uint64_t, point.distance) >> 32);
  });
  return count;
}

BAYESRULE_INLINE void to_boxes_inline(Norm norm, const double* boxes, std::size_t d,
                                      const double* query, double* out) {
  const auto combine_by = [&](auto combine) {
    Vec total[kBlockVectors] = {};
    for (std::size_t j = 0; j < d; ++j) {
      const Vec q = splat(query[j]);
      unrolled<kBlockVectors>([&](std::size_t v) {
        const double* low = boxes + 2 * j * kBlockPoints + v * kLanes;
        total[v] = combine(total[v], max(max(load(low) - q, q - load(low + kBlockPoints)), Vec{}));
      });
    }
    unrolled<kBlockVectors>([&](std::size_t v) { store(out + v * kLanes, total[v]); });
  };
  if (norm == Norm::squares || norm == Norm::shared_squares) {
    combine_by([](Vec total, Vec gap) { return total + gap * gap; });
  } else if (norm == Norm::largest) {
    combine_by([](Vec total, Vec gap) { return max(total, gap); });
  } else if (norm == Norm::shared_angle) {
    combine_by([](Vec total, Vec) { return total; });
  } else {
    combine_by([](Vec total, Vec gap) { return total + gap; });
  }
}

void to_boxes(Norm norm, const double* boxes, std::size_t d, const double* query, double* out) {
  to_boxes_inline(norm, boxes, d, query, out);
}

std::size_t open_boxes(Norm norm, const double* boxes, std::size_t n_boxes, std::size_t d,
                       const double* query, double bound, Neighbour* out) {
  double distances[kBlockPoints];
  to_boxes_inline(norm, boxes, d, query, distances);
  const auto at_most = [&](double limit) {
    unsigned bits = 0;
    unrolled<kBlockVectors>([&](std::size_t v) {
      bits |= lanes_at_most(load(distances + v * kLanes), splat(limit)) << v * kLanes;
    });
    return bits;
  };
  const unsigned open = at_most(bound) & ((1u << n_boxes) - 1);
  // Counting the farther boxes ranks each without a branch. Equal ones take the next free rank.
  unsigned taken = 0;
  for_each_bit(open, [&](std::size_t box) {
    const int farther = __builtin_popcount(open & ~at_most(distances[box]));
    const int rank = farther + __builtin_ctz(~(taken >> farther));
    taken |= 1u << rank;
    out[rank] = {distances[box], static_cast<std::uint32_t>(box)};
  });
  return static_cast<std::size_t>(__builtin_popcount(open));
}

void enclose(PointBlocks points, double* low, double* high) {
  for (std::size_t j = 0; j < points.d; ++j) {
    Vec least = splat(kInfinity), most = -least;
    for (std::size_t slot = 0; slot < points.count * kBlockPoints; slot += kLanes) {
      const Vec x = load(points.at(slot) + j * kBlockPoints);
      least = min(least, max(x, splat(-kInfinity)));
      most = x == kInfinity ? most : max(most, min(x, splat(kInfinity)));
    }
    low[2 * j * kBlockPoints] = -largest(-least);
    high[2 * j * kBlockPoints] = largest(most);
  }
}

constexpr DistanceKernels kTable = {within, to_boxes, open_boxes, enclose};

}  // namespace

const DistanceKernels DistanceKernels::BAYESRULE_ISA = kTable;

}  // namespace bayesrule::internal
