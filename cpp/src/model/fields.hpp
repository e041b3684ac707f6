// Checked access to a model's arrays. They may come from a damaged file, so nothing is trusted.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bayesrule/arrays.hpp"

namespace bayesrule::internal {

// The number of its elements.
std::size_t size_of(const Array& array);

// The values that a field of reals may hold. None of them includes NaN.
enum class Range {
  finite,
  positive,   // and finite
  logarithm,  // finite or minus infinity
  extended,   // finite or either infinity
};

// The arrays whose names start with a prefix. Every accessor copies, and throws an Error that
// names the field if it is absent or has another type, shape or range.
class Fields {
 public:
  using Shape = std::initializer_list<std::size_t>;
  static constexpr std::size_t kAny = SIZE_MAX;  // In a Shape: any length.

  explicit Fields(const Arrays& arrays, std::string prefix = "");

  Fields under(std::string_view folder) const;
  bool has(std::string_view name) const;
  const Array& array(std::string_view name) const;
  const Array& array(std::string_view name, Type type, Shape shape) const;

  std::vector<double> reals(std::string_view name, Shape shape, Range = Range::finite) const;
  double real(std::string_view name, Range = Range::finite) const;

  // Stored as int64, each in [0, limit).
  std::vector<std::int32_t> indices(std::string_view name, Shape shape,
                                    std::size_t limit = INT32_MAX) const;

  // UTF-8 bytes; `texts` cuts them at the offsets in the field `name`_ends.
  std::string text(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name, std::size_t count = kAny) const;

  // Throws "model field '<name>' <problem>" unless the condition holds.
  void require(bool condition, std::string_view name, std::string_view problem) const;

 private:
  const Arrays& arrays_;
  std::string prefix_;
};

}  // namespace bayesrule::internal
