#include "gaussians/queues.hpp"

#include <algorithm>
#include <utility>

namespace bayesrule::internal {

Queues::Queues(const Rows& rows, std::size_t first_group, std::size_t n_groups,
               std::size_t capacity, const Components* fill, Accumulator& moments, Scratch& scratch)
    : first_group_(first_group),
      capacity_(capacity),
      fill_(fill),
      moments_(moments),
      tile_(rows, {}, capacity, scratch),
      weights_(new_panel(scratch, n_groups, capacity)),
      rows_(scratch.take<std::size_t>(n_groups * weights_.pitch)),
      lengths_(scratch.take<std::size_t>(n_groups)) {
  std::fill_n(lengths_, n_groups, 0);
}

void Queues::finish() {
  for (std::size_t own = 0; own < weights_.count; ++own) {
    if (lengths_[own] > 0) flush(own);
  }
}

void Queues::flush(std::size_t own) {
  const std::size_t n = std::exchange(lengths_[own], 0), group = first_group_ + own;
  check_cancelled();
  tile_.load({0, n, rows_ + own * weights_.pitch});
  std::fill(weights_[own] + n, weights_[own] + padded(n), 0);
  if (fill_ && !tile_.irregular().empty()) {
    Scratch scratch;
    const IrregularRows irregular(tile_, fill_->columns(), scratch);
    fill_->fill(irregular, group, weights_[own], tile_.cells(), moments_.scatter(group));
  }
  moments_.add(group, tile_.cells(), weights_[own]);
}

}  // namespace bayesrule::internal
