// Everything that a C++ host needs in order to load a model and score rows.
#pragma once

#include "bayesrule/error.hpp"
#include "bayesrule/execution.hpp"
#include "bayesrule/model.hpp"
#include "bayesrule/rows.hpp"
