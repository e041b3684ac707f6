# cmake -S . -B build -Dbayesrule_DIR="$(python -m bayesrule --cmake-dir)" && cmake --build build
cmake_minimum_required(VERSION 3.21)
project(hosts LANGUAGES C CXX)

find_package(bayesrule CONFIG REQUIRED)

foreach(source decide.cpp train.cpp posteriors.c)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE bayesrule::bayesrule)
endforeach()
