"""./run lint [CHECK...] [FILE...], where the checks are format, headers, layers, tidy and docs."""

import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SCRATCH = ROOT / "build/lint"
COMPILER = os.environ.get("CXX", "c++")
JOBS = int(os.environ.get("JOBS", os.cpu_count()))
INCLUDE = re.compile(r"^#include .*$", re.MULTILINE)
LAYERS = "kernels linalg data core loss solvers selection estimators evaluate io".split()
SELECTED_FILES = [Path(argument).resolve() for argument in sys.argv[1:] if Path(argument).is_file()]


def find_files(*patterns):
    found = sorted({path for pattern in patterns for path in ROOT.glob(pattern)})
    return [path for path in found if path in SELECTED_FILES or not SELECTED_FILES]


def get_compiler_flags():
    libraries = subprocess.check_output(["pkg-config", "--cflags-only-I", "eigen3", "mpi-cxx"], text=True)
    flags = [flag.replace("-I", "-isystem", 1) for flag in shlex.split(libraries)]
    flags += ["-std=c++23", "-fopenmp", "-DOMPI_SKIP_MPICXX", "-Werror"]
    flags += (ROOT / "cmake/warnings.txt").read_text().split()
    return flags + [f"-I{ROOT / directory}" for directory in ("include", "tests", "benchmarks")]


def write_scratch_file(name, lines):
    SCRATCH.mkdir(parents=True, exist_ok=True)
    (SCRATCH / name).write_text("\n".join(lines) + "\n")
    return SCRATCH / name


def make_syntax_check(name, lines, *flags):
    return [COMPILER, "-fsyntax-only", *FLAGS, *flags, write_scratch_file(name, lines)]


def check_format():
    if sources := find_files(*(f"{top}/**/*.?pp" for top in ("include", "tests", "examples", "benchmarks"))):
        yield ["clang-format-22", "--dry-run", "--Werror", *sources]


def check_headers():
    """Each public header compiles alone."""
    public = find_files("include/regress/*.hpp", "include/regress/evaluate/*.hpp", "include/regress/io/*.hpp")
    for header in public:
        name = header.relative_to(ROOT / "include")
        yield make_syntax_check("-".join(name.with_suffix(".cpp").parts), [f"#include <{name}>"])


def check_layers():
    """A header includes only its own layer and those before it. Estimators are in the root."""
    layer_of = lambda path: LAYERS.index(path.parts[0] if len(path.parts) > 1 else "estimators")
    library = ROOT / "include/regress"
    for header in find_files("include/regress/**/*.hpp"):
        path = header.relative_to(library)
        for included in re.findall(r'#include "regress/(.*)"', header.read_text()):
            both_estimators = len(path.parts) == len(Path(included).parts) == 1
            if path != Path("regress.hpp") and (layer_of(Path(included)) > layer_of(path) or both_estimators):
                yield [sys.executable, "-c", f"raise SystemExit('{path} must not include {included}')"]


def check_tidy():
    """clang-tidy spends its time in Eigen's templates, so it gets few, large translation units."""
    version = 3 if Path("/usr/include/catch2/catch_all.hpp").exists() else 2
    flags = [*FLAGS, *os.environ.get("CLANG_FLAGS", "").split(), "-Wno-c2y-extensions"]
    flags += [f"-DREGRESS_CATCH2_MAJOR={version}", '-DREGRESS_SOURCE_DIR=""', '-DREGRESS_REFERENCE_DIR=""']
    include = lambda path: f'#include "{path}"'
    if tests := find_files("include/**/*.hpp", "tests/**/*_test.cpp"):
        yield ["clang-tidy-22", "--quiet", write_scratch_file("tests.cpp", map(include, tests)), "--", *flags]

    # Programs share a unit by having a namespace each, with their headers included beforehand.
    # A file that asks __has_include about a benchmark's peer cannot be read without the peer.
    programs = find_files("examples/*.cpp", "benchmarks/*/*.cpp", "tests/**/*.cpp")
    programs = [p for p in programs if p not in tests and "__has_include" not in p.read_text()]
    lines = ['#include "regress/kernels/platform.hpp"']
    lines += dict.fromkeys(line for path in programs for line in INCLUDE.findall(path.read_text()))
    lines += [f"namespace program{i} {{\n{include(path)}\n}}" for i, path in enumerate(programs)]
    if programs:
        flags += ["-Wno-return-type", *(f"-iquote{directory}" for directory in {p.parent for p in programs})]
        yield ["clang-tidy-22", "--quiet", "--checks=-readability-duplicate-include",
               write_scratch_file("programs.cpp", lines), "--", *flags]


def check_docs():
    """A cpp block is a program if it has a main, else statements that may use X, y and the like."""
    includes, functions = ["#include <regress/regress.hpp>", "#include <iostream>"], []
    for page in find_files("README.md", "docs/**/*.md"):
        text = page.read_text()
        for block in re.finditer(r"^ *```cpp\n(.*?)^ *```", text, re.MULTILINE | re.DOTALL):
            line = text.count("\n", 0, block.start()) + 2
            code = f'#line {line} "{page}"\n{block[1]}'
            if "int main" in code:
                yield make_syntax_check(f"{page.stem}-{line}.cpp", [code])
            else:
                includes += INCLUDE.findall(code)
                functions.append(f"void block{len(functions)}() {{\n{INCLUDE.sub('', code)}}}")
    data = ["Eigen::MatrixXd X, X_new;", "Eigen::VectorXd y, weights;"]
    if functions:
        yield make_syntax_check("docs.cpp", includes + data + functions, "-Wno-unused", "-Wno-shadow")


def run_check(command):
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(result.stdout if result.returncode else "", end="", flush=True)
    return result.returncode == 0


FLAGS = get_compiler_flags()
CHECKS = {"tidy": check_tidy, "docs": check_docs, "headers": check_headers, "layers": check_layers,
          "format": check_format}

if __name__ == "__main__":
    if not all(argument in CHECKS or Path(argument).is_file() for argument in sys.argv[1:]):
        sys.exit(__doc__)
    names = [name for name in CHECKS if name in sys.argv] or CHECKS
    with ThreadPoolExecutor(JOBS) as pool:
        results = list(pool.map(run_check, [command for name in names for command in CHECKS[name]()]))
    print(f"lint: {sum(results)} passed, {results.count(False)} failed")
    sys.exit(not all(results))
