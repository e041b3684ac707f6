// Supervised binning by the minimum description length rule of Fayyad and Irani (1993).
#pragma once

#include <span>
#include <vector>

#include "bayesrule/counts.hpp"

namespace bayesrule {

// For each column, its ascending cut points. Cells that are not finite are skipped, like rows with
// a negative label or no weight. Empty `weights` are all 1.
std::vector<std::vector<double>> mdl_cuts(const Rows& rows, Labels labels,
                                          std::span<const double> weights, const Execution& = {});

}  // namespace bayesrule
