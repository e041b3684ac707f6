// Threads, instruction sets, and the vector functions that the tests hold to their bounds.
#include <algorithm>

#include "convert.hpp"
#include "kernels/elementwise.hpp"
#include "rows/tile.hpp"
#include "runtime/dispatch.hpp"

namespace bayesrule::python {

void bind_runtime(py::module_& module) {
  module.def("available_threads", available_threads);
  module.def("instruction_set", instruction_set);
  module.def("use_instruction_set", use_instruction_set);

  using internal::ElementwiseKernels;
  const auto define = [&](const char* name, auto function) {
    module.def(name, [function](const Input<double>& x) {
      std::vector<double> line(internal::padded(view(x).size()), 1);
      std::ranges::copy(view(x), line.begin());
      (internal::kernels<ElementwiseKernels>().*function)(line.data(), line.size());
      return to_array(std::move(line), {x.size()});
    });
  };
  define("exp", &ElementwiseKernels::exp);
  define("log", &ElementwiseKernels::log);
  define("log1p", &ElementwiseKernels::log1p);
}

}  // namespace bayesrule::python
