// Argument checks for the public entry points.
#pragma once

#include <cstddef>
#include <string>

#include "bayesrule/error.hpp"

namespace bayesrule::internal {

inline void require(bool condition, const char* message) {
  if (!condition) throw Error(message);
}

inline void require_size(const char* what, std::size_t size, std::size_t expected) {
  if (size == expected) return;
  throw Error(std::string(what) + ": expected " + std::to_string(expected) + ", got " +
              std::to_string(size));
}

}  // namespace bayesrule::internal
