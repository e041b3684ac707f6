// The time that a C++ host takes to score one row, with 16 columns, 10 classes and full
// covariances.
//
// cmake -B build && cmake --build build --target one_row && build/cpp/tests/one_row
#include <algorithm>
#include <chrono>
#include <iostream>
#include <random>
#include <vector>

#include "bayesrule/bayesrule.hpp"

int main() {
  constexpr std::size_t kColumns = 16, kClasses = 10, kRows = 1000, kRounds = 200;
  std::mt19937 random(0);
  std::normal_distribution<double> normal;
  std::vector<double> means(kClasses * kColumns), x(kRows * kColumns), covariances;
  for (double& cell : means) cell = normal(random);
  for (double& cell : x) cell = normal(random);
  for (std::size_t k = 0; k < kClasses; ++k) {
    for (std::size_t i = 0; i < kColumns * kColumns; ++i) {
      covariances.push_back((i % (kColumns + 1) == 0) + 0.1 * static_cast<double>(k + 1));
    }
  }
  const auto model = bayesrule::Model::gaussian(kColumns, means, covariances);

  std::vector<double> out(kRows * kClasses), expected(out.size());
  std::chrono::duration<double, std::micro> best = std::chrono::hours(1);
  for (std::size_t round = 0; round < kRounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t i = 0; i < kRows; ++i) {
      const bayesrule::Rows row(&x[i * kColumns], 1, kColumns);
      model.predict_proba(row, {&out[i * kClasses], kClasses});
    }
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  model.predict_proba(bayesrule::Rows(x.data(), kRows, kColumns), expected);
  std::cout << bayesrule::instruction_set() << ": " << best.count() / kRows << " us a row\n";
  return out != expected;
}
