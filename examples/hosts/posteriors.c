/* Usage: posteriors MODEL < NUMBERS
 *
 * Reads rows of numbers, with categories as codes and "nan" for a missing cell. Prints the
 * posterior of each row. */
#include <bayesrule/bayesrule.h>

#include <stdio.h>
#include <stdlib.h>

static int read_row(double* cells, size_t count) {
  size_t j = 0;
  while (j < count && scanf("%lf", &cells[j]) == 1) ++j;
  return j == count;
}

int main(int argc, char** argv) {
  bayesrule_model* model;
  if (argc != 2 || bayesrule_load(argv[1], &model) != BAYESRULE_OK) {
    fprintf(stderr, "%s\n", argc != 2 ? "usage: posteriors MODEL" : bayesrule_last_error());
    return 1;
  }
  const size_t d = bayesrule_n_features(model), n_classes = bayesrule_n_classes(model);
  double* cells = malloc(d * sizeof(double));
  double* posterior = malloc(n_classes * sizeof(double));
  const bayesrule_rows row = {cells, BAYESRULE_DOUBLE, 1, d, (ptrdiff_t)d, 1};

  int status = cells && posterior ? BAYESRULE_OK : BAYESRULE_OUT_OF_MEMORY;
  while (status == BAYESRULE_OK && read_row(cells, d)) {
    status = bayesrule_predict_proba(model, &row, posterior, n_classes, 1);
    if (status != BAYESRULE_OK) fprintf(stderr, "%s\n", bayesrule_last_error());
    for (size_t k = 0; status == BAYESRULE_OK && k < n_classes; ++k) {
      printf("%.17g%c", posterior[k], k + 1 < n_classes ? '\t' : '\n');
    }
  }
  free(cells);
  free(posterior);
  bayesrule_free(model);
  return status;
}
