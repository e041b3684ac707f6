# The C interface for Cython: `from bayesrule.capi cimport ...`. It needs no header and no library,
# because the functions are found when the module is imported. bayesrule.h documents them.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t

cdef enum:
    BAYESRULE_OK = 0
    BAYESRULE_BAD_INPUT = 1
    BAYESRULE_BAD_ROW = 2
    BAYESRULE_OUT_OF_MEMORY = 3
    BAYESRULE_FAILURE = 4

cdef enum:
    BAYESRULE_DOUBLE = 0
    BAYESRULE_FLOAT = 1

cdef extern from *:
    "typedef struct bayesrule_model bayesrule_model;"
    ctypedef struct bayesrule_model

ctypedef struct bayesrule_rows "bayesrule_rows":
    const void* data
    int type
    size_t n_rows
    size_t n_columns
    ptrdiff_t row_stride
    ptrdiff_t column_stride

cdef const char* bayesrule_last_error() noexcept nogil
cdef int bayesrule_load(const char* path, bayesrule_model** model) noexcept nogil
cdef int bayesrule_load_memory(
    const void* bytes, size_t size, bayesrule_model** model
) noexcept nogil
cdef int bayesrule_gaussian(
    size_t n_classes, size_t n_features, const double* means, const double* covariances,
    const double* priors, bayesrule_model** model
) noexcept nogil
cdef void bayesrule_free(bayesrule_model* model) noexcept nogil
cdef size_t bayesrule_n_features(const bayesrule_model* model) noexcept nogil
cdef size_t bayesrule_n_classes(const bayesrule_model* model) noexcept nogil
cdef size_t bayesrule_n_priced_actions(const bayesrule_model* model) noexcept nogil
cdef const char* bayesrule_action_label(const bayesrule_model* model, size_t action) noexcept nogil
cdef const char* bayesrule_feature_name(const bayesrule_model* model, size_t column) noexcept nogil
cdef const char* bayesrule_category(
    const bayesrule_model* model, size_t column, size_t code
) noexcept nogil
cdef int bayesrule_code(
    const bayesrule_model* model, size_t column, const char* category, double* code
) noexcept nogil
cdef int bayesrule_log_likelihood(
    const bayesrule_model* model, const bayesrule_rows* rows, double* out, size_t size,
    int threads
) noexcept nogil
cdef int bayesrule_predict_joint_log_proba(
    const bayesrule_model* model, const bayesrule_rows* rows, double* out, size_t size,
    int threads
) noexcept nogil
cdef int bayesrule_predict_log_proba(
    const bayesrule_model* model, const bayesrule_rows* rows, double* out, size_t size,
    int threads
) noexcept nogil
cdef int bayesrule_predict_proba(
    const bayesrule_model* model, const bayesrule_rows* rows, double* out, size_t size,
    int threads
) noexcept nogil
cdef int bayesrule_conditional_risk(
    const bayesrule_model* model, const bayesrule_rows* rows, double* out, size_t size,
    int threads
) noexcept nogil
cdef int bayesrule_score_samples(
    const bayesrule_model* model, const bayesrule_rows* rows, double* out, size_t size,
    int threads
) noexcept nogil
cdef int bayesrule_predict(
    const bayesrule_model* model, const bayesrule_rows* rows, int64_t* classes, size_t size,
    int threads
) noexcept nogil
cdef int bayesrule_decide(
    const bayesrule_model* model, const bayesrule_rows* rows, int64_t* actions, double* risks,
    size_t size, int threads
) noexcept nogil
