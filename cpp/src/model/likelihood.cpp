#include "model/likelihood.hpp"

#include <algorithm>

namespace bayesrule::internal {

Likelihood::Likelihood(const Fields& fields, const Execution& execution)
    : schema(fields.under("schema")),
      classes(fields.texts("classes")),
      work_per_row(static_cast<double>(8 * schema.n_columns + 30 * classes.size())) {
  fields.require(!classes.empty(), "classes", "is empty");
  const std::size_t n_terms = fields.indices("n_terms", {})[0];
  fields.require(!fields.has("terms/" + std::to_string(n_terms) + "/kind"), "n_terms",
                 "leaves out a term");
  std::size_t least_rows = 0;
  for (std::size_t t = 0; t < n_terms; ++t) {
    const Fields own = fields.under("terms/" + std::to_string(t));
    const Term& term = *terms.emplace_back(read_term({own, schema, classes.size(), execution}));
    work_per_row += term.work_per_row();
    least_rows = std::max(least_rows, term.least_tile_rows());
  }
  tile_rows = tile_rows_for(schema.n_columns + classes.size(), least_rows);
}

void Likelihood::score(const Tile& tile, const Request& request, Panel out) const {
  std::span rest = terms;
  if (!rest.empty() && rest.front()->classes.size() == out.count) {
    rest.front()->score(tile, request, out);
    rest = rest.subspan(1);
  } else {
    std::fill_n(out.data, out.count * out.pitch, 0);
  }
  for (const auto& term : rest) {
    Scratch scratch;
    const Panel part = new_panel(scratch, term->classes.size(), tile.n_rows());
    const bool relative = request.relative && part.count == out.count;
    term->score(tile, {relative, request.execution, request.lenient}, part);
    for (std::size_t k = 0; k < part.count; ++k) {
      double* total = out[term->classes[k]];
      for (std::size_t row = 0; row < part.width; ++row) total[row] += part[k][row];
    }
  }
}

bool Likelihood::knows_a_cell(const Tile& tile, std::size_t row) const {
  for (const auto& term : terms) {
    for (const std::size_t column : term->columns) {
      if (tile.is_known(row, column)) return true;
    }
  }
  return false;
}

}  // namespace bayesrule::internal
