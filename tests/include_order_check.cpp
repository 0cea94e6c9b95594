// The library must compile after any standard header. An unqualified call with an argument of a
// standard type also finds the functions of namespace std, so an internal function that shares its
// name with one, such as `print`, is ambiguous or hidden once that header is included.

// clang-format off
#if __has_include(<bits/stdc++.h>)
#include <bits/stdc++.h>  // Every header of libstdc++.
#endif
#include <print>

#include "regress/io/json.hpp"
#include "regress/regress.hpp"
// clang-format on
