// Usage: decide MODEL < ROWS
//
// Reads rows of tab-separated cells in the model's column order, an empty cell being missing.
// Prints the action, its risk and the posterior of each row.
#include <bayesrule/bayesrule.hpp>

#include <cmath>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <vector>

double value_of(const bayesrule::Model& model, std::size_t column, const std::string& cell) {
  if (cell.empty()) return NAN;
  return model.is_categorical(column) ? model.code(column, cell) : std::stod(cell);
}

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: decide MODEL < ROWS");
  const auto model = bayesrule::Model::load(argv[1]);

  std::vector<double> cells(model.n_features()), posterior(model.n_classes());
  const bayesrule::Rows row(cells.data(), 1, cells.size());
  std::cout << std::setprecision(17);
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream fields(line + '\t');
    for (std::size_t j = 0; j < cells.size(); ++j) {
      std::string cell;
      if (!std::getline(fields, cell, '\t')) throw std::invalid_argument("too few cells: " + line);
      cells[j] = value_of(model, j, cell);
    }

    std::int64_t action;
    double risk;
    model.decide(row, {&action, 1}, {&risk, 1});
    std::cout << model.actions()[action] << '\t' << risk;
    if (!std::isnan(risk)) {  // An unknown row may have no posterior.
      model.predict_proba(row, posterior);
      for (const double p : posterior) std::cout << '\t' << p;
    }
    std::cout << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
