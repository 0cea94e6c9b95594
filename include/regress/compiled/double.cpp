// The double half of the target regress::compiled. See kernels/precompiled.hpp.

#define REGRESS_COMPILED_SCALAR double

#include "regress/regress.hpp"
