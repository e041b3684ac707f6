// The loops over rows that fitting needs, for hosts that train for themselves.
#pragma once

#include "bayesrule/distinct.hpp"
#include "bayesrule/error.hpp"
#include "bayesrule/gaussians.hpp"
