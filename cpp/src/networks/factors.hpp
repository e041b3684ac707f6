// A network's tables, checked and arranged for elimination.
#pragma once

#include <span>
#include <vector>

#include "bayesrule/networks.hpp"

namespace bayesrule::internal {

struct Factors {
  struct Table {
    std::vector<std::int32_t> scope;
    std::vector<std::int32_t> strides;  // in cells
    std::size_t first;                  // Its first cell within a copy.
    double span;                        // No cell but zero is further from 1 than this many bits.
  };

  // Throws Error unless the network is consistent.
  explicit Factors(const Network& network);

  std::size_t n_variables() const { return levels.size(); }

  std::vector<std::int32_t> levels, columns, order;
  std::vector<std::int32_t> rank;  // Each variable's place in `order`.
  std::vector<Table> tables;
  std::size_t n_conditional, n_copies;
  std::size_t n_cells = 0;           // of one copy
  std::vector<double> logs, values;  // n_copies x n_cells
};

}  // namespace bayesrule::internal
