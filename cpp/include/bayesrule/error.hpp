// The exceptions that the library throws. It never prints and never exits.
#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>

namespace bayesrule {

// Bad input: a wrong shape, an inconsistent model, a damaged file.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The first row of a batch that has no posterior.
class RowError : public Error {
 public:
  RowError(std::size_t row, std::optional<std::size_t> column);

  std::size_t row;
  std::optional<std::size_t> column;  // The cell that is infinite or whose square is, if any.
};

// Execution::cancelled returned true. The outputs are partly written.
class Cancelled : public std::exception {
 public:
  const char* what() const noexcept override { return "cancelled"; }
};

}  // namespace bayesrule
