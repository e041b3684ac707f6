// The loops over rows that fitting needs, for hosts that train for themselves.
#pragma once

#include "bayesrule/counts.hpp"
#include "bayesrule/cuts.hpp"
#include "bayesrule/distinct.hpp"
#include "bayesrule/error.hpp"
#include "bayesrule/gaussians.hpp"
#include "bayesrule/mixtures.hpp"
#include "bayesrule/neighbours.hpp"
#include "bayesrule/networks.hpp"
#include "bayesrule/totals.hpp"
