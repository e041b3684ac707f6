// The extension module. Each file topics/<name>.cpp defines bind_<name>; the build lists them.
#include "bayesrule/error.hpp"
#include "convert.hpp"
#include "topics.hpp"

namespace bayesrule::python {

#define BAYESRULE_DECLARE(topic) void bind_##topic(py::module_&);
BAYESRULE_FOR_EACH_TOPIC(BAYESRULE_DECLARE)

PYBIND11_MODULE(_core, module) {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const RowError& error) {
      const py::object type = py::module_::import("bayesrule.kernels.rows").attr("RowError");
      py::set_error(type, type(error.row, error.column));
    } catch (const Error& error) {
      py::set_error(PyExc_ValueError, error.what());
    }
  });
#define BAYESRULE_BIND(topic) bind_##topic(module);
  BAYESRULE_FOR_EACH_TOPIC(BAYESRULE_BIND)
}

}  // namespace bayesrule::python
