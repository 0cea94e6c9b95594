// The float half of the target regress::compiled. See kernels/precompiled.hpp.

#define REGRESS_COMPILED_SCALAR float

#include "regress/regress.hpp"
