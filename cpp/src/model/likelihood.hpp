// log p(x | class): a model's columns and the terms that add up over them.
#pragma once

#include <memory>
#include <vector>

#include "model/schema.hpp"
#include "model/term.hpp"

namespace bayesrule::internal {

// All that is slow to build. Models that differ only in their decisions share one.
struct Likelihood {
  Likelihood(const Fields& fields, const Execution& execution);

  // Fills a line of `out` for each class.
  void score(const Tile& tile, const Request& request, Panel out) const;

  // Whether some term reads a cell that the row has.
  bool knows_a_cell(const Tile& tile, std::size_t row) const;

  Schema schema;
  std::vector<std::string> classes;
  std::vector<std::unique_ptr<Term>> terms;
  std::size_t tile_rows;
  double work_per_row;
};

}  // namespace bayesrule::internal
