#include <algorithm>
#include <cmath>

#include "bayesrule/cuts.hpp"
#include "rows/tile.hpp"
#include "runtime/dispatch.hpp"

namespace bayesrule {

using namespace internal;

void find_bins(const Rows& rows, std::span<const Coding> codings, std::span<double> out,
               const Execution& execution) {
  const std::size_t d = rows.n_columns;
  require_size("codings", codings.size(), d);
  require_size("size of the output", out.size(), rows.n_rows * d);
  require(std::ranges::all_of(codings, [](const Coding& c) { return c.kind == Coding::binned; }),
          "every column must be binned");
  for_each_tile(rows, codings, tile_rows_for(d, 32), 30.0 * d, execution, [&](const Tile& tile) {
    Scratch scratch;
    const Panel cells = tile.cells(), bins = new_panel(scratch, d, tile.n_rows());
    for (std::size_t j = 0; j < d; ++j) {
      std::copy_n(tile.codes(j), bins.width, bins[j]);
      for (const std::size_t row : tile.irregular()) {
        if (std::isnan(cells[j][row])) bins[j][row] = NAN;
      }
    }
    kernels<TransferKernels>().write(bins, tile.n_rows(), out.data() + tile.first_row() * d);
  });
}

}  // namespace bayesrule
