// The C interface as capsules, in the form in which Cython imports the functions of a .pxd file.
#include <string>
#include <type_traits>

#include "bayesrule/bayesrule.h"
#include "convert.hpp"

namespace bayesrule::python {
namespace {

// A type as Cython spells it in the signatures that it checks on import.
template <class T>
std::string cython_spelling() {
  if constexpr (std::is_pointer_v<T>) {
    const std::string target = cython_spelling<std::remove_pointer_t<T>>();
    return target + (target.ends_with('*') ? "*" : " *");
  } else if constexpr (std::is_const_v<T>) {
    return cython_spelling<std::remove_const_t<T>>() + " const";
  }
#define BAYESRULE_SPELL(type) else if constexpr (std::is_same_v<T, type>) return #type;
  BAYESRULE_SPELL(void)
  BAYESRULE_SPELL(char)
  BAYESRULE_SPELL(int)
  BAYESRULE_SPELL(double)
  BAYESRULE_SPELL(size_t)
  BAYESRULE_SPELL(int64_t)
  BAYESRULE_SPELL(bayesrule_model)
  BAYESRULE_SPELL(bayesrule_rows)
}

template <class Result, class... Arguments>
py::capsule cython_capsule(Result (*function)(Arguments...)) {
  // A capsule borrows its name, so the name is static.
  static const std::string signature = [] {
    std::string arguments;
    ((arguments += (arguments.empty() ? "" : ", ") + cython_spelling<Arguments>()), ...);
    const std::string result = cython_spelling<Result>();
    return result + (result.ends_with('*') ? "(" : " (") +
           (arguments.empty() ? "void" : arguments) + ")";
  }();
  return py::capsule(reinterpret_cast<void*>(function), signature.c_str());
}

}  // namespace

void bind_cython(py::module_& module) {
  py::dict functions;
#define BAYESRULE_EXPORT(name) functions["bayesrule_" #name] = cython_capsule(bayesrule_##name)
  BAYESRULE_EXPORT(last_error);
  BAYESRULE_EXPORT(load);
  BAYESRULE_EXPORT(load_memory);
  BAYESRULE_EXPORT(gaussian);
  BAYESRULE_EXPORT(free);
  BAYESRULE_EXPORT(n_features);
  BAYESRULE_EXPORT(n_classes);
  BAYESRULE_EXPORT(n_priced_actions);
  BAYESRULE_EXPORT(action_label);
  BAYESRULE_EXPORT(feature_name);
  BAYESRULE_EXPORT(category);
  BAYESRULE_EXPORT(code);
  BAYESRULE_EXPORT(log_likelihood);
  BAYESRULE_EXPORT(predict_joint_log_proba);
  BAYESRULE_EXPORT(predict_log_proba);
  BAYESRULE_EXPORT(predict_proba);
  BAYESRULE_EXPORT(conditional_risk);
  BAYESRULE_EXPORT(score_samples);
  BAYESRULE_EXPORT(predict);
  BAYESRULE_EXPORT(decide);
  module.attr("c_functions") = functions;
}

}  // namespace bayesrule::python
