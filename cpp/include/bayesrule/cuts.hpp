// Cut points, and the bins between them.
#pragma once

#include <span>
#include <vector>

#include "bayesrule/counts.hpp"

namespace bayesrule {

// For each column, its ascending cut points by the minimum description length rule of Fayyad and
// Irani (1993). Cells that are not finite are skipped, like rows with a negative label or no
// weight. Empty `weights` are all 1.
std::vector<std::vector<double>> mdl_cuts(const Rows& rows, Labels labels,
                                          std::span<const double> weights, const Execution& = {});

// Rows by columns: each cell's bin, from 0, or NaN for a gap. Every column is binned.
void find_bins(const Rows& rows, std::span<const Coding> codings, std::span<double> out,
               const Execution& = {});

}  // namespace bayesrule
