// The nearest points met so far in one search.
#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include "kernels/distances.hpp"

namespace bayesrule::internal {

// Sums of weights, and distances under a Norm, count as equal within this ratio. It keeps ties in
// decimal or rescaled data from depending on rounding.
constexpr double kTieRatio = 1 + 0x1p-40;

inline constexpr auto precedes = [](Neighbour a, Neighbour b) {
  return a.distance < b.distance || (a.distance == b.distance && a.slot < b.slot);
};

// How much is wanted: k points or, with `weights` by slot, points that weigh k together.
struct Quota {
  double k;
  const double* weights = nullptr;
};

// Keeps the points that fill a quota, and all within `ratio` * the last one's distance + `margin`.
class NearestSet {
 public:
  void reset(Quota quota, double ratio = kTieRatio, double margin = 0) {
    quota_ = quota;
    ratio_ = ratio;
    margin_ = margin;
    size_ = n_sorted_ = 0;
    bound_ = kFarthest;
  }

  // Forgets the points, which are to be offered again, but not the bound.
  void restart() { size_ = n_sorted_ = 0; }

  void release_if_large() {
    constexpr std::size_t kMostKept = 1 << 16;
    if (points_.size() > kMostKept) *this = {};
  }

  // No point beyond this will be kept. It is finite.
  double bound() const { return bound_; }
  std::size_t size() const { return size_; }

  void offer(Neighbour point) {
    if (point.distance > bound_) return;
    if (size_ == points_.size()) points_.resize(2 * size_ + 32);
    std::size_t at = size_++;
    if (at == n_sorted_ && bound_ < kFarthest && at >= kMostInserted &&
        point.distance >= points_[at - 1].distance) {
      points_[n_sorted_++] = point;  // One more tie, which moves no bound.
      return;
    }
    if (at != n_sorted_ || at >= kMostInserted) {
      points_[at] = point;
      if (size_ >= n_sorted_ + n_sorted_ / 2) sort();
      return;
    }
    Neighbour* points = points_.data();
    for (; at > 0 && points[at - 1].distance > point.distance; --at) points[at] = points[at - 1];
    points[at] = point;
    tighten();
  }

  // Nearest first. Valid until the next change.
  std::span<Neighbour> sorted() {
    if (n_sorted_ != size_) sort();
    // Tied weights must add up in one order, however they were found.
    if (quota_.weights) std::sort(points_.begin(), points_.begin() + size_, precedes);
    return {points_.data(), size_};
  }

 private:
  static constexpr double kFarthest = std::numeric_limits<double>::max();
  static constexpr std::size_t kMostInserted = 128;  // Longer lists are sorted in batches.

  void sort() {
    const auto first = points_.begin(), middle = first + n_sorted_, last = first + size_;
    std::ranges::sort(middle, last, {}, &Neighbour::distance);
    std::ranges::inplace_merge(first, middle, last, {}, &Neighbour::distance);
    tighten();
  }

  void tighten() {
    if (const std::size_t last = last_needed(); last < size_) {
      bound_ = std::min(points_[last].distance * ratio_ + margin_, bound_);
      while (points_[size_ - 1].distance > bound_) --size_;
    }
    n_sorted_ = size_;
  }

  // The position that fills the quota, which is size_ or more if none does.
  std::size_t last_needed() const {
    if (!quota_.weights) return static_cast<std::size_t>(static_cast<std::ptrdiff_t>(quota_.k)) - 1;
    std::size_t at = 0;
    for (double total = 0; at < size_; ++at) {
      total += quota_.weights[points_[at].slot];
      if (total * kTieRatio >= quota_.k) break;
    }
    return at;
  }

  std::vector<Neighbour> points_;
  std::size_t size_ = 0, n_sorted_ = 0;
  Quota quota_ = {1};
  double ratio_ = 1, margin_ = 0, bound_ = kFarthest;
};

}  // namespace bayesrule::internal
