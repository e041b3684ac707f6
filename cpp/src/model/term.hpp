// One summand of a model's per-class log-likelihood.
//
// A kind of term is one file, terms/<kind>.cpp, that defines read_<kind>_term with the signature
// of TermReader. The build lists that folder, so nothing else needs to know of it.
#pragma once

#include <memory>
#include <vector>

#include "bayesrule/execution.hpp"
#include "model/fields.hpp"
#include "model/schema.hpp"
#include "rows/tile.hpp"

namespace bayesrule::internal {

// What a term is built from.
struct TermSource {
  Fields fields;
  const Schema& schema;
  std::size_t n_classes;       // of the whole model
  const Execution& execution;  // for a term that has much to build
};

// What the scorer asks of a term for one tile.
struct Request {
  // Only differences between classes matter: a row's scores may all be off by one constant.
  bool relative;
  // For a term that splits one tile's work over threads. That loop is serial inside a parallel one.
  const Execution& execution;
  // A row that the term cannot afford to score gets NaN, in place of an Error for the whole batch.
  bool lenient = false;
};

class Term {
 public:
  virtual ~Term() = default;

  // Fills a line of `out` for each of `classes`. NaN counts as minus infinity. What padding rows
  // and rows with an infinite cell get is ignored, but they must do no harm.
  virtual void score(const Tile& tile, const Request& request, Panel out) const = 0;

  // A rough count of the operations for one row.
  virtual double work_per_row() const = 0;

  // The fewest rows in a tile at which the term's parameters are reused well. A multiple of 32.
  virtual std::size_t least_tile_rows() const { return 32; }

  const std::vector<std::int32_t> columns;  // of the schema, distinct
  const std::vector<std::int32_t> classes;  // of the model, ascending, at least one

 protected:
  enum class Reads { numbers, codes };

  // Reads `columns` and `classes`, and checks that the columns are of the kind that it reads.
  Term(const TermSource& source, Reads reads);

  Selection select(Panel cells) const { return {cells, columns.data(), columns.size()}; }
};

using TermReader = std::unique_ptr<Term>(const TermSource&);

// Builds the term that the field "kind" names.
TermReader read_term;

}  // namespace bayesrule::internal
