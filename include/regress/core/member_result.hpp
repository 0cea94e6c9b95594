#pragma once

#include <type_traits>

namespace regress::detail {

/// The return type of an accessor that is declared with `this Self&& self`: a reference into an
/// lvalue, and a copy from an rvalue, so that a result taken from a temporary does not dangle.
template <class Self, class Member>
using MemberResult = std::conditional_t<std::is_lvalue_reference_v<Self>, const Member&, Member>;

}  // namespace regress::detail
