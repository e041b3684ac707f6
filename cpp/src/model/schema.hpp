// A model's columns: their names, and how each is coded.
#pragma once

#include <string>
#include <vector>

#include "bayesrule/rows.hpp"
#include "model/fields.hpp"

namespace bayesrule::internal {

class Schema {
 public:
  explicit Schema(const Fields& fields);
  Schema(const Schema&) = delete;  // `codings` points into cuts_.

  Coding::Kind kind(std::size_t column) const {
    return codings.empty() ? Coding::number : codings[column].kind;
  }

  std::size_t n_columns;
  std::vector<std::string> names;  // Empty where the columns have none.
  // Both are empty where every column is a number, so that a million words cost nothing here.
  std::vector<Coding> codings;
  std::vector<std::vector<std::string>> categories;  // For each column, in the order of the codes.

 private:
  std::vector<double> cuts_;
};

}  // namespace bayesrule::internal
