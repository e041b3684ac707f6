// Times each method of a C++ host: host MODEL ROWS, where ROWS holds a C-order matrix of doubles.
// It prints the method, its best time in seconds and the sum of its output. test_host.py runs it.
#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <numeric>
#include <vector>

#include "bayesrule/bayesrule.hpp"

namespace {

template <class Call>
double seconds(std::size_t times, Call call) {
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < times; ++i) call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / times;
}

template <class Call, class Output>
void report(const char* method, const Output& out, Call call) {
  double best = seconds(1, call);
  const auto times = static_cast<std::size_t>(std::clamp(2e-3 / seconds(1, call), 1.0, 1000.0));
  for (double spent = 0; spent < 0.15; spent += best * times)
    best = std::min(best, seconds(times, call));
  std::cout << method << ' ' << best << ' ' << std::accumulate(out.begin(), out.end(), 0.0) << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  using bayesrule::Model;
  if (argc != 3) return 2;
  const auto model = Model::load(argv[1]);
  std::vector<double> x(std::filesystem::file_size(argv[2]) / sizeof(double));
  std::ifstream(argv[2], std::ios::binary)
      .read(reinterpret_cast<char*>(x.data()), x.size() * sizeof(double));
  const std::size_t n = x.size() / model.n_features();
  const bayesrule::Rows rows(x.data(), n, model.n_features());
  std::vector<double> matrix(n * model.n_classes()), line(n);
  std::vector<std::int64_t> choices(n);

  std::cout.precision(17);
  report("log_likelihood", matrix, [&] { model.log_likelihood(rows, matrix); });
  report("predict_joint_log_proba", matrix, [&] { model.predict_joint_log_proba(rows, matrix); });
  report("predict_log_proba", matrix, [&] { model.predict_log_proba(rows, matrix); });
  report("predict_proba", matrix, [&] { model.predict_proba(rows, matrix); });
  report("conditional_risk", matrix, [&] { model.conditional_risk(rows, matrix); });
  report("score_samples", line, [&] { model.score_samples(rows, line); });
  report("predict", choices, [&] { model.predict(rows, choices); });
  report("decide", choices, [&] { model.decide(rows, choices, line); });
}
