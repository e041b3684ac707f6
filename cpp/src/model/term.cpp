#include "model/term.hpp"

#include <algorithm>
#include <functional>

#include "term_kinds.hpp"

namespace bayesrule::internal {

#define BAYESRULE_DECLARE(kind) TermReader read_##kind##_term;
BAYESRULE_FOR_EACH_TERM(BAYESRULE_DECLARE)

Term::Term(const TermSource& source, Reads reads)
    : columns(source.fields.indices("columns", {Fields::kAny}, source.schema.n_columns)),
      classes(source.fields.indices("classes", {Fields::kAny}, source.n_classes)) {
  const auto ascends = [](const std::vector<std::int32_t>& values) {
    return std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
  };
  const auto is_readable = [&](std::int32_t j) {
    return (source.schema.kind(j) == Coding::number) == (reads == Reads::numbers);
  };
  auto sorted_columns = ascends(columns) ? std::vector<std::int32_t>() : columns;
  std::ranges::sort(sorted_columns);
  const Fields& fields = source.fields;
  fields.require(ascends(sorted_columns), "columns", "repeats a column");
  fields.require(std::ranges::all_of(columns, is_readable), "columns", "has one of another kind");
  fields.require(!classes.empty() && ascends(classes), "classes", "is empty or not ascending");
}

std::unique_ptr<Term> read_term(const TermSource& source) {
  const std::string name = source.fields.text("kind");
#define BAYESRULE_TRY(kind) \
  if (name == #kind) return read_##kind##_term(source);
  BAYESRULE_FOR_EACH_TERM(BAYESRULE_TRY)
  source.fields.require(false, "kind", "names a term that this version does not know");
  return nullptr;
}

}  // namespace bayesrule::internal
