# shellcheck shell=bash
# Checks and installs dependencies. Sourced by ./run and .ci/run.

# Exits with one message unless the compiler and CMake are recent enough.
require_toolchain() {
  local repository version flags
  repository=$(dirname "${BASH_SOURCE[0]}")/..
  read -ra flags <<<"${CXXFLAGS:-}"
  if ! "${CXX:-c++}" "${flags[@]}" -x c++ -std=c++23 -E "$repository/include/regress/kernels/toolchain.hpp" &>/dev/null; then
    echo "regress requires GCC 16 or Clang 22, with the standard library of GCC 16, and ${CXX:-c++} is missing or older: set CXX" >&2
    exit 1
  fi
  version=$(cmake --version 2>/dev/null | sed -n '1s/.* //p' || true)
  if ! printf '4.4\n%s\n' "$version" | sort -CV; then
    echo "regress requires CMake 4.4 or later, and cmake is ${version:-missing}" >&2
    exit 1
  fi
}

# Points Clang at the standard library of g++. Otherwise it may select an older one.
get_clang_flags() { echo "--gcc-install-dir=$(dirname "$(g++ -print-libgcc-file-name)")"; }

# Whether a command, or a header written as <NAME>, is present.
is_available() {
  case $1 in
    "<"*) "${CXX:-c++}" -x c++ -std=c++23 -E - <<<"#if !__has_include($1)
#error
#endif" &>/dev/null ;;
    *) command -v "$1" >/dev/null ;;
  esac
}

install_apt_packages() {
  echo "Installing $*" >&2
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  [[ $EUID == 0 ]] || apt=(sudo "${apt[@]}")
  "${apt[@]}" update >&2 || echo "apt-get update failed: using the cached package lists" >&2
  "${apt[@]}" install -y --no-install-recommends "$@" >&2
}

# install_missing COMMAND_OR_HEADER=PACKAGE...: installs the missing ones with apt. Without apt it
# lists them, and fails only for a command, since CMake can download a missing header.
install_missing() {
  local pair packages=() status=0
  for pair in "$@"; do
    is_available "${pair%=*}" && continue
    if is_available apt-get; then
      packages+=("${pair#*=}")
    else
      echo "Not found: ${pair%=*} (on Debian, the package ${pair#*=})" >&2
      [[ $pair == "<"* ]] || status=1
    fi
  done
  [[ ${#packages[@]} == 0 ]] || install_apt_packages "${packages[@]}"
  return $status
}
