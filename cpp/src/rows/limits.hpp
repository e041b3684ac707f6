// The size from which a cell cannot be squared and summed.
#pragma once

namespace bayesrule::internal {

constexpr double kTooLargeToSquare = 1e150;

inline bool is_too_large(double cell) {
  return cell >= kTooLargeToSquare || cell <= -kTooLargeToSquare;
}

}  // namespace bayesrule::internal
