// A fitted model as plain named arrays: what Python hands over, and what a model file holds.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "bayesrule/rows.hpp"

namespace bayesrule {

// A view of a C-order array in the machine's byte order. It need not be aligned.
struct Array {
  const void* data;
  Type type;
  std::vector<std::size_t> shape;
};

using Arrays = std::map<std::string, Array, std::less<>>;

}  // namespace bayesrule
