#include "gaussians/components.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/require.hpp"

namespace bayesrule {

void mahalanobis(const Rows& rows, const Gaussians& gaussians, std::size_t n_components,
                 std::span<double> out, const Execution& execution) {
  using namespace internal;
  const Components components(gaussians, n_components, rows.n_columns);
  require_size("size of the output", out.size(), rows.n_rows * n_components);
  const auto columns = gaussians.columns;
  const auto tile_rows = tile_rows_for(rows.n_columns + n_components, components.least_tile_rows());
  for_each_tile(rows, {}, tile_rows, components.work_per_row(), execution, [&](const Tile& tile) {
    Scratch scratch;
    const Panel q = new_panel(scratch, n_components, tile.n_rows());
    components.distances({tile.cells(), columns.data(), columns.size()}, q);
    if (!tile.irregular().empty()) {
      const IrregularRows irregular(tile, columns, scratch);
      const Panel lines = new_panel(scratch, 2, irregular.rows.size());
      for (std::size_t c = 0; c < n_components; ++c) {
        components.marginal_distances(irregular, c, lines[0], lines[1]);
        irregular.put_back(lines[0], q[c]);
      }
    }
    kernels<TransferKernels>().write(q, tile.n_rows(), &out[tile.first_row() * n_components]);
  });
}

}  // namespace bayesrule
