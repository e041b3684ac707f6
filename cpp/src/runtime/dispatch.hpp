// Picks, at run time, the build of a kernel that suits the CPU.
//
// Each header in kernels/ declares a table of function pointers with three static instances:
// `baseline`, `avx2` and `avx512`. Its source is compiled once per instruction set, and defines
// the instance named BAYESRULE_ISA. Data layouts are the same under every set.
#pragma once

namespace bayesrule::internal {

enum class Isa { baseline, avx2, avx512 };

Isa active_isa();

template <class Table>
const Table& kernels() {
#ifdef BAYESRULE_HAS_AVX
  const Isa isa = active_isa();
  if (isa == Isa::avx512) return Table::avx512;
  if (isa == Isa::avx2) return Table::avx2;
#endif
  return Table::baseline;
}

}  // namespace bayesrule::internal
