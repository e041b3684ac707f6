#include "model/schema.hpp"

#include <algorithm>

namespace bayesrule::internal {

Schema::Schema(const Fields& fields)
    : names(fields.texts("names")), cuts_(fields.reals("cuts", {Fields::kAny})) {
  const auto kinds = fields.indices("kinds", {Fields::kAny}, Coding::binned + 1);
  const auto levels = fields.indices("levels", {kinds.size()});
  const auto all_categories = fields.texts("categories");
  n_columns = kinds.size();
  fields.require(!kinds.empty(), "kinds", "is empty");
  fields.require(names.empty() || names.size() == kinds.size(), "names", "has the wrong length");

  // Takes a column's share from the front of a field that lists all columns' values in turn.
  const auto take = [&](auto& rest, std::size_t count) {
    fields.require(count <= rest.size(), "levels", "does not match the categories and cuts");
    const auto taken = rest.first(count);
    rest = rest.subspan(count);
    return taken;
  };
  std::span<const std::string> other_categories = all_categories;
  std::span<const double> other_cuts = cuts_;
  const auto is_zero = [](std::int32_t value) { return value == 0; };
  const bool all_numbers =
      std::ranges::all_of(kinds, is_zero) && std::ranges::all_of(levels, is_zero);
  for (std::size_t j = 0; j < n_columns && !all_numbers; ++j) {
    const auto kind = static_cast<Coding::Kind>(kinds[j]);
    const auto n = static_cast<std::size_t>(levels[j]);
    const auto own = take(other_categories, kind == Coding::category ? n : 0);
    const auto cuts = take(other_cuts, kind == Coding::binned ? n - 1 : 0);
    fields.require(kind != Coding::number || n == 0, "levels", "is not 0 for a number");
    fields.require(std::ranges::is_sorted(cuts), "cuts", "is not ascending");
    codings.push_back({kind, levels[j], cuts});
    categories.emplace_back(own.begin(), own.end());
  }
  fields.require(other_categories.empty() && other_cuts.empty(), "levels",
                 "does not match the categories and cuts");
}

}  // namespace bayesrule::internal
