#include "gaussians/discriminants.hpp"

#include <algorithm>

#include "kernels/linear.hpp"
#include "runtime/dispatch.hpp"

namespace bayesrule::internal {

Discriminants::Discriminants(const Components& components, const Densities& densities)
    : components_(components), densities_(densities), offsets_(components.count()) {
  const std::size_t d = components.columns().size();
  const double *centre = components.mean(0), *whitener = components.whitener(0);
  weights_.resize(components.count() * d);
  for (std::size_t c = 1; c < components.count(); ++c) {
    const double* mean = components.mean(c);
    for (std::size_t i = 0; i < d; ++i) {
      const std::size_t first = components.is_diagonal() ? i : 0;
      const double* factor = whitener + (components.is_diagonal() ? 0 : i * d);
      double z = 0;
      for (std::size_t j = first; j <= i; ++j) z += factor[j] * (mean[j] - centre[j]);
      for (std::size_t j = first; j <= i; ++j) weights_[c * d + j] += factor[j] * z;
      offsets_[c] -= z * z / 2;
    }
  }
}

bool Discriminants::is_accurate() const {
  constexpr double kFarthest = 1e6;
  return std::ranges::all_of(offsets_, [](double offset) { return offset > -kFarthest; });
}

void Discriminants::score(const Tile& tile, Panel out) const {
  const auto columns = components_.columns();
  score_complete({tile.cells(), columns.data(), columns.size()}, out, tile.upcoming());
  if (tile.irregular().empty()) return;
  Scratch scratch;
  const IrregularRows rows(tile, columns, scratch);
  components_.is_diagonal() ? densities_.score(rows, out) : score_gaps(rows, out);
}

void Discriminants::score_complete(Selection x, Panel out, const char* upcoming) const {
  std::fill_n(out[0], out.width, 0);
  kernels<LinearKernels>().affine(x, components_.mean(0), weights_.data() + x.count,
                                  offsets_.data() + 1,
                                  {out[1], out.count - 1, out.width, out.pitch}, upcoming);
}

// Gaps are filled once, under the first component. With M a row's gaps and A the precision, each
// other component's own filling would raise its score by w[M]' A[M, M]^-1 w[M] / 2.
void Discriminants::score_gaps(const IrregularRows& rows, Panel out) const {
  const std::size_t n = rows.rows.size();
  Scratch scratch;
  const Panel scores = new_panel(scratch, out.count, n), forms = new_panel(scratch, out.count, n);
  double* lost = scratch.take<double>(scores.width);
  const Selection filled =
      components_.filled(rows, 0, lost, {.vectors = weights_.data(), .forms = forms}, scratch);
  score_complete(filled, scores, nullptr);

  // Rows with a huge cell overflow as they do under any covariance.
  auto* huge = scratch.take<std::uint32_t>(scores.width);
  const std::span overflowing(huge, kernels<TransferKernels>().find_irregular(filled.panel, huge));
  if (!overflowing.empty()) densities_.score(rows, out);
  for (std::uint32_t i = 0; i < n; ++i) {
    if (std::ranges::binary_search(overflowing, i)) continue;
    const bool is_blank = rows.gaps.counts[i] == filled.count;
    for (std::size_t c = 0; c < out.count; ++c) {
      out[c][rows.rows[i]] = is_blank ? 0 : scores[c][i] + forms[c][i] / 2;
    }
  }
}

}  // namespace bayesrule::internal
