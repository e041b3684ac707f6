#include "networks/evaluation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/dispatch.hpp"

namespace bayesrule::internal {

using Step = Circuit::Step;

Evaluation::Evaluation(const Factors& factors, const Circuit& circuit, const Tile& tile,
                       std::span<const Lane> lanes, Semiring semiring)
    : lanes(lanes),
      kernels_(kernels<ContractionKernels>()),
      factors_(factors),
      circuit_(circuit),
      tile_(tile),
      semiring_(semiring),
      tables_(semiring == Semiring::sum ? factors.values.data() : factors.logs.data()),
      width_(padded(lanes.size())),
      workspace_(scratch_.take<double>(circuit.n_lines * width_)),
      result_(lines_of(circuit.steps.back(), workspace_)) {
  double exponents[kMostLanes] = {};
  std::int32_t indices[kMostLanes] = {};
  std::fill_n(least_, kMostLanes, 1);
  for (const Step& step : circuit.steps) {
    const Panel out = lines_of(step, workspace_);
    if (step.kind == Step::evidence) {
      read_codes(step.subject, indices);
      kernels_.indicate(indices, semiring, out);
    } else if (step.kind == Step::slice) {
      slice(step);
    } else {
      kernels_.contract(contraction_of(step), semiring, out.data);
    }
    if (step.is_rescaled && semiring == Semiring::sum) kernels_.rescale(out, exponents, least_);
  }
  if (semiring == Semiring::sum) kernels_.take_logs(result_, exponents);

  if (circuit.known_tables.empty()) return;
  double known[kMostLanes] = {};
  for (const std::int32_t table : circuit.known_tables) {
    locate(factors.tables[table], indices);
    for (std::size_t i = 0; i < lanes.size(); ++i) known[i] += factors.logs[indices[i]];
  }
  for (std::size_t state = 0; state < result_.count; ++state) {
    for (std::size_t i = 0; i < lanes.size(); ++i) result_[state][i] += known[i];
  }
}

bool Evaluation::any_unsafe() const {
  return *std::min_element(least_, least_ + lanes.size()) < Circuit::kLeastScaled;
}

Panel Evaluation::lines_of(const Step& step, double* workspace) const {
  return {workspace + step.line * width_, step.size, width_, width_};
}

Contraction Evaluation::contraction_of(const Step& step) const {
  const bool in_place = step.table != Circuit::kNone;
  const double* right =
      in_place ? tables_ + lanes[0].copy * factors_.n_cells + factors_.tables[step.table].first
               : lines_of(circuit_.steps[step.right], workspace_).data;
  const double* left = lines_of(circuit_.steps[step.subject], workspace_).data;
  const CellPair* outer = circuit_.pairs.data() + step.pairs;
  const std::size_t period = circuit_.steps[step.subject].size / step.n_inner;
  return {outer, step.size, period, outer + step.size, step.n_inner, left, right, in_place, width_};
}

void Evaluation::read_codes(std::int32_t variable, std::int32_t* codes) const {
  const bool is_none = variable == Circuit::kNone;
  if (is_none || factors_.columns[variable] < 0) {
    std::fill_n(codes, width_, is_none ? 1 : factors_.levels[variable]);
    return;
  }
  const std::int32_t* line = tile_.codes(factors_.columns[variable]);
  for (std::size_t i = 0; i < lanes.size(); ++i) codes[i] = line[lanes[i].row];
}

// Each lane's cell of the table where its observed variables have their states and the rest their
// first. Returns whether it has any that is observed.
bool Evaluation::locate(const Factors::Table& table, std::int32_t* cells) const {
  const std::size_t n = lanes.size();
  for (std::size_t i = 0; i < n; ++i) {
    cells[i] = static_cast<std::int32_t>(lanes[i].copy * factors_.n_cells + table.first);
  }
  bool any = false;
  for (std::size_t axis = 0; axis < table.scope.size(); ++axis) {
    if (circuit_.roles[table.scope[axis]] != Role::observed) continue;
    const std::int32_t* line = tile_.codes(factors_.columns[table.scope[axis]]);
    for (std::size_t i = 0; i < n; ++i) cells[i] += line[lanes[i].row] * table.strides[axis];
    any = true;
  }
  return any;
}

void Evaluation::slice(const Step& step) const {
  std::int32_t starts[kMostLanes] = {};
  const bool varies = locate(factors_.tables[step.subject], starts) || factors_.n_copies > 1;
  const Panel out = lines_of(step, workspace_);
  for (std::size_t cell = 0; cell < step.size; ++cell) {
    const double* values = tables_ + circuit_.pairs[step.pairs + cell].right;
    const std::size_t n_own = varies ? lanes.size() : 0;
    std::fill_n(out[cell], width_, values[starts[0]]);
    for (std::size_t i = 1; i < n_own; ++i) out[cell][i] = values[starts[i]];
  }
}

// The posterior mass on every cell of every factor, laid out like the workspace.
double* Evaluation::distribute() {
  double* mass = scratch_.take<double>(circuit_.n_lines * width_);
  std::fill_n(mass, circuit_.n_lines * width_, 0);
  double* root = lines_of(circuit_.steps.back(), mass).data;
  for (std::size_t i = 0; i < lanes.size(); ++i) root[i] = std::isfinite(result_[0][i]);
  const auto mass_of = [&](const Step& step) { return lines_of(step, mass).data; };
  for (auto step = circuit_.steps.rbegin(); step != circuit_.steps.rend(); ++step) {
    if (step->kind != Step::product) continue;
    kernels_.distribute(contraction_of(*step), semiring_, mass_of(*step),
                        mass_of(circuit_.steps[step->subject]),
                        mass_of(circuit_.steps[step->right]));
  }
  return mass;
}

// Variables by lanes: whether the variable or one of its descendants is known.
const bool* Evaluation::find_informed_lanes() {
  bool* informed = scratch_.take<bool>(factors_.n_variables() * kMostLanes);
  std::int32_t codes[kMostLanes] = {};
  for (std::size_t v = 0; v < factors_.n_variables(); ++v) {
    read_codes(static_cast<std::int32_t>(v), codes);
    const std::int32_t missing = factors_.levels[v];
    for (std::size_t i = 0; i < kMostLanes; ++i) informed[v * kMostLanes + i] = codes[i] != missing;
  }
  for (std::size_t t = factors_.n_conditional; t-- > 0;) {
    const auto& scope = factors_.tables[t].scope;
    bool child[kMostLanes];
    std::copy_n(informed + scope.back() * kMostLanes, kMostLanes, child);
    for (const std::int32_t v : scope) {
      for (std::size_t i = 0; i < kMostLanes; ++i) informed[v * kMostLanes + i] |= child[i];
    }
  }
  return informed;
}

void Evaluation::add_expected_counts(const double* weights, double* counts) {
  double* mass = distribute();
  const bool* informed = find_informed_lanes();
  const std::size_t n = lanes.size();
  double of_row[kMostLanes], of_table[kMostLanes] = {};
  std::int32_t starts[kMostLanes];
  for (std::size_t i = 0; i < n; ++i) {
    of_row[i] = !std::isfinite(result_[0][i]) ? 0 : weights ? weights[lanes[i].row] : 1;
  }
  for (const std::int32_t table : circuit_.known_tables) {
    locate(factors_.tables[table], starts);
    for (std::size_t i = 0; i < n; ++i) counts[starts[i]] += of_row[i];
  }
  for (const Step& step : circuit_.steps) {
    if (step.kind != Step::slice) continue;
    const Factors::Table& table = factors_.tables[step.subject];
    const bool* counted = informed + table.scope.back() * kMostLanes;
    for (std::size_t i = 0; i < n; ++i) of_table[i] = counted[i] * of_row[i];
    const bool varies = locate(table, starts);
    const Panel posterior = lines_of(step, mass);
    for (std::size_t cell = 0; cell < step.size; ++cell) {
      double* to = counts + circuit_.pairs[step.pairs + cell].right;
      if (varies) {
        for (std::size_t i = 0; i < n; ++i) to[starts[i]] += of_table[i] * posterior[cell][i];
      } else {
        to[starts[0]] += std::transform_reduce(of_table, of_table + width_, posterior[cell], 0.0);
      }
    }
  }
}

void Evaluation::write_states(std::int32_t* states) {
  double* mass = distribute();
  const std::size_t n = factors_.n_variables();
  std::int32_t codes[kMostLanes] = {};
  const auto write = [&](std::size_t variable) {
    for (std::size_t i = 0; i < lanes.size(); ++i) {
      states[lanes[i].row * n + variable] = std::isfinite(result_[0][i]) ? codes[i] : -1;
    }
  };
  for (std::size_t v = 0; v < n; ++v) {
    if (circuit_.roles[v] != Role::observed) continue;
    read_codes(static_cast<std::int32_t>(v), codes);
    write(v);
  }
  for (const Step& step : circuit_.steps) {
    if (step.kind != Step::evidence || step.subject == Circuit::kNone) continue;
    const Panel chosen = lines_of(step, mass);
    for (std::size_t state = 0; state < step.size; ++state) {
      for (std::size_t i = 0; i < lanes.size(); ++i) {
        codes[i] = chosen[state][i] > 0 ? static_cast<std::int32_t>(state) : codes[i];
      }
    }
    write(step.subject);
  }
}

}  // namespace bayesrule::internal
