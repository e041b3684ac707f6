#include "bayesrule/error.hpp"

#include <string>

namespace bayesrule {

RowError::RowError(std::size_t row, std::optional<std::size_t> column)
    : Error("row " + std::to_string(row) + " cannot be scored: " +
            (column ? "column " + std::to_string(*column) + " is infinite or too large"
                    : "it is impossible under every class")),
      row(row),
      column(column) {}

}  // namespace bayesrule
