#include <cstdio>
#include <new>

#include "bayesrule/bayesrule.h"
#include "bayesrule/bayesrule.hpp"
#include "runtime/require.hpp"

using bayesrule::Model;
using bayesrule::Rows;
using bayesrule::internal::require;

struct bayesrule_model : Model {};

namespace {

// A fixed buffer, so that reporting a failure cannot fail.
thread_local char last_error[1024];

int fail(int status, const char* message) {
  std::snprintf(last_error, sizeof last_error, "%s", message);
  return status;
}

// The one place where exceptions become statuses.
template <class Work>
int guarded(Work work) noexcept {
  try {
    work();
    return BAYESRULE_OK;
  } catch (const bayesrule::RowError& error) {
    return fail(BAYESRULE_BAD_ROW, error.what());
  } catch (const bayesrule::Error& error) {
    return fail(BAYESRULE_BAD_INPUT, error.what());
  } catch (const std::bad_alloc&) {
    return fail(BAYESRULE_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return fail(BAYESRULE_FAILURE, error.what());
  }
}

template <class T>
T* present(T* pointer) {
  require(pointer != nullptr, "a required pointer is NULL");
  return pointer;
}

template <class T>
std::span<T> span_of(T* data, size_t size) {
  return {size == 0 ? data : present(data), size};
}

Rows view_of(const bayesrule_rows* rows) {
  const auto& [data, type, n, d, row_stride, column_stride] = *present(rows);
  if (n > 0) present(data);
  if (type == BAYESRULE_FLOAT) {
    return {static_cast<const float*>(data), n, d, row_stride, column_stride};
  }
  require(type == BAYESRULE_DOUBLE, "the rows' type must be BAYESRULE_DOUBLE or BAYESRULE_FLOAT");
  return {static_cast<const double*>(data), n, d, row_stride, column_stride};
}

template <class Make>
int create(bayesrule_model** model, Make make) {
  return guarded([&] {
    *present(model) = nullptr;
    *model = new bayesrule_model{make()};
  });
}

template <class Method, class... Out>
int score(Method method, const bayesrule_model* model, const bayesrule_rows* rows, size_t size,
          int threads, Out*... out) {
  return guarded([&] {
    require(threads >= 0, "the number of threads is negative");
    (present(model)->*method)(view_of(rows), span_of(out, size)..., {threads});
  });
}

const char* text_at(std::span<const std::string> texts, size_t index) {
  return index < texts.size() ? texts[index].c_str() : nullptr;
}

}  // namespace

const char* bayesrule_last_error(void) { return last_error; }

int bayesrule_load(const char* path, bayesrule_model** model) {
  return create(model, [&] {
    const std::string_view name = present(path);
    return Model::load(std::u8string(name.begin(), name.end()));
  });
}

int bayesrule_load_memory(const void* bytes, size_t size, bayesrule_model** model) {
  return create(model,
                [&] { return Model::load(span_of(static_cast<const std::byte*>(bytes), size)); });
}

int bayesrule_gaussian(size_t k, size_t d, const double* means, const double* covariances,
                       const double* priors, bayesrule_model** model) {
  return create(model, [&] {
    return Model::gaussian(d, span_of(means, k * d), span_of(covariances, k * d * d),
                           span_of(priors, priors ? k : 0));
  });
}

void bayesrule_free(bayesrule_model* model) { delete model; }

size_t bayesrule_n_features(const bayesrule_model* model) {
  return model ? model->n_features() : 0;
}

size_t bayesrule_n_classes(const bayesrule_model* model) { return model ? model->n_classes() : 0; }

size_t bayesrule_n_priced_actions(const bayesrule_model* model) {
  return model ? model->n_priced_actions() : 0;
}

const char* bayesrule_action_label(const bayesrule_model* model, size_t action) {
  return model ? text_at(model->actions(), action) : nullptr;
}

const char* bayesrule_feature_name(const bayesrule_model* model, size_t column) {
  return model ? text_at(model->feature_names(), column) : nullptr;
}

const char* bayesrule_category(const bayesrule_model* model, size_t column, size_t code) {
  return column < bayesrule_n_features(model) ? text_at(model->categories(column), code) : nullptr;
}

int bayesrule_code(const bayesrule_model* model, size_t column, const char* category,
                   double* code) {
  return guarded([&] { *present(code) = present(model)->code(column, present(category)); });
}

int bayesrule_log_likelihood(const bayesrule_model* model, const bayesrule_rows* rows, double* out,
                             size_t size, int threads) {
  return score(&Model::log_likelihood, model, rows, size, threads, out);
}

int bayesrule_predict_joint_log_proba(const bayesrule_model* model, const bayesrule_rows* rows,
                                      double* out, size_t size, int threads) {
  return score(&Model::predict_joint_log_proba, model, rows, size, threads, out);
}

int bayesrule_predict_log_proba(const bayesrule_model* model, const bayesrule_rows* rows,
                                double* out, size_t size, int threads) {
  return score(&Model::predict_log_proba, model, rows, size, threads, out);
}

int bayesrule_predict_proba(const bayesrule_model* model, const bayesrule_rows* rows, double* out,
                            size_t size, int threads) {
  return score(&Model::predict_proba, model, rows, size, threads, out);
}

int bayesrule_conditional_risk(const bayesrule_model* model, const bayesrule_rows* rows,
                               double* out, size_t size, int threads) {
  return score(&Model::conditional_risk, model, rows, size, threads, out);
}

int bayesrule_score_samples(const bayesrule_model* model, const bayesrule_rows* rows, double* out,
                            size_t size, int threads) {
  return score(&Model::score_samples, model, rows, size, threads, out);
}

int bayesrule_predict(const bayesrule_model* model, const bayesrule_rows* rows, int64_t* classes,
                      size_t size, int threads) {
  return score(&Model::predict, model, rows, size, threads, classes);
}

int bayesrule_decide(const bayesrule_model* model, const bayesrule_rows* rows, int64_t* actions,
                     double* risks, size_t size, int threads) {
  return score(&Model::decide, model, rows, size, threads, actions, risks);
}
