// How many threads the process, and one call, may use.
#pragma once

#include "bayesrule/execution.hpp"

namespace bayesrule::internal {

// The call's own limit where it sets one, but never more than the process can run.
int thread_limit(const Execution& execution);

}  // namespace bayesrule::internal
