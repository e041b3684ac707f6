/* The C interface to a model. It mirrors bayesrule::Model, and lets no exception out. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What every function of type int returns. */
enum {
  BAYESRULE_OK = 0,
  BAYESRULE_BAD_INPUT = 1, /* A wrong argument, or a file that cannot be loaded. */
  BAYESRULE_BAD_ROW = 2,   /* A row that has no posterior. */
  BAYESRULE_OUT_OF_MEMORY = 3,
  BAYESRULE_FAILURE = 4 /* Anything else. */
};

/* The message of this thread's latest failure. It lasts until the next one. */
const char* bayesrule_last_error(void);

/* Immutable, and safe to share between threads. */
typedef struct bayesrule_model bayesrule_model;

/* These set *model to a model that the caller frees, or to NULL on failure. `path` is UTF-8. */
int bayesrule_load(const char* path, bayesrule_model** model);
int bayesrule_load_memory(const void* bytes, size_t size, bayesrule_model** model);
/* `covariances` holds n_classes square matrices. NULL `priors` are equal. */
int bayesrule_gaussian(size_t n_classes, size_t n_features, const double* means,
                       const double* covariances, const double* priors, bayesrule_model** model);
void bayesrule_free(bayesrule_model* model);

/* 0 for a NULL model. */
size_t bayesrule_n_features(const bayesrule_model* model);
size_t bayesrule_n_classes(const bayesrule_model* model);
size_t bayesrule_n_priced_actions(const bayesrule_model* model);

/* UTF-8 text that lives as long as the model, or NULL where there is none. The actions are the
   classes, the other priced actions, and last "unknown". */
const char* bayesrule_action_label(const bayesrule_model* model, size_t action);
const char* bayesrule_feature_name(const bayesrule_model* model, size_t column);
const char* bayesrule_category(const bayesrule_model* model, size_t column, size_t code);

/* What a row holds for a category: its code, or NaN (missing) if training never saw it. */
int bayesrule_code(const bayesrule_model* model, size_t column, const char* category, double* code);

enum { BAYESRULE_DOUBLE = 0, BAYESRULE_FLOAT = 1 };

/* A view of a matrix. NaN is a missing cell, and categories are given by their codes. */
typedef struct bayesrule_rows {
  const void* data;
  int type; /* BAYESRULE_DOUBLE or BAYESRULE_FLOAT */
  size_t n_rows;
  size_t n_columns;
  ptrdiff_t row_stride; /* In elements. C order has n_columns here and 1 below. */
  ptrdiff_t column_stride;
} bayesrule_rows;

/* `size` counts the elements of the output, which is in C order. It must be rows times classes
   for these four. `threads` is an upper limit, and 0 means all. */
int bayesrule_log_likelihood(const bayesrule_model* model, const bayesrule_rows* rows, double* out,
                             size_t size, int threads);
int bayesrule_predict_joint_log_proba(const bayesrule_model* model, const bayesrule_rows* rows,
                                      double* out, size_t size, int threads);
int bayesrule_predict_log_proba(const bayesrule_model* model, const bayesrule_rows* rows,
                                double* out, size_t size, int threads);
int bayesrule_predict_proba(const bayesrule_model* model, const bayesrule_rows* rows, double* out,
                            size_t size, int threads);

/* Rows times priced actions. */
int bayesrule_conditional_risk(const bayesrule_model* model, const bayesrule_rows* rows,
                               double* out, size_t size, int threads);

/* One element for each row, in each output. */
int bayesrule_score_samples(const bayesrule_model* model, const bayesrule_rows* rows, double* out,
                            size_t size, int threads);
int bayesrule_predict(const bayesrule_model* model, const bayesrule_rows* rows, int64_t* classes,
                      size_t size, int threads);
int bayesrule_decide(const bayesrule_model* model, const bayesrule_rows* rows, int64_t* actions,
                     double* risks, size_t size, int threads);

#ifdef __cplusplus
}
#endif
