# shellcheck shell=bash
# Shared by the project's scripts. Sourcing it moves to the project's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build_dir=${ERRBOUND_BUILD_DIR:-build}

# One compiler for each core, since more only compete for memory.
jobs=${ERRBOUND_JOBS:-$(nproc)}

# Lets ccache reuse objects in a copy of the tree, such as the one that tests/package installs.
export CCACHE_BASEDIR=$PWD

# Without dpkg-dev, meson installs into lib64, where Debian's CMake and pkg-config do not look.
library_packages=(g++ meson ninja-build pkgconf dpkg-dev libboost-dev libmpfr-dev libgmp-dev
  libfmt-dev libcli11-dev nlohmann-json3-dev libzip-dev zlib1g-dev libhwy-dev)
source_packages=(clang-14 llvm-14-dev ocl-icd-opencl-dev opencl-clhpp-headers)
example_packages=("${source_packages[@]}" pocl-opencl-icd libclblast-dev libopenblas-dev)
test_packages=(doctest-dev libgtest-dev clang libomp-dev libeigen3-dev cmake git ccache libopenblas-dev
  libfftw3-dev groff-base)
packaging_packages=(debhelper python3-dev python3-venv)
bench_packages=(libflint-arb-dev)

# Names the Debian packages that are missing, and installs them.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian. Install your system's equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing missing packages: ${missing[*]}" >&2
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "As root, run: apt-get install ${missing[*]}" >&2
      exit 2
    fi
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Sets `python` to an interpreter that has PyTorch and the tools of the Python tests. conda-forge's
# PyTorch is for the CPU alone, and so a third of the size of PyPI's.
install_python() {
  local home requirements=tests/python/requirements.txt
  home=$(realpath -m "$build_dir/python-env")
  python=$home/bin/python
  cmp -s "$requirements" "$home/requirements.txt" && return
  echo "Installing PyTorch and the tools of the Python tests in $home" >&2
  rm -rf "$home"
  if command -v micromamba >/dev/null; then
    micromamba create -qy -p "$home" -c conda-forge python=3.12 pytorch-cpu=2.13 pip >&2
  else
    install_packages python3-venv python3-dev
    python3 -m venv "$home"
    "$python" -m pip install -q 'torch==2.16.*' >&2
  fi
  "$python" -m pip install -q --root-user-action=ignore -r "$requirements" >&2
  cp "$requirements" "$home"
}

# configure DIRECTORY [OPTION...]: sets up a build directory, or changes its options.
configure() {
  local directory=$1
  shift
  if [[ -f $directory/build.ninja ]]; then
    # Any call of `meson configure` makes the next build configure again, so it is spared if it can be.
    local option
    for option in "$@"; do
      grep -qxF "$(sed 's/^-D//; s/=/ = /' <<<"$option")" "$directory/meson-private/cmd_line.txt" ||
        meson configure "$directory" "$option" >/dev/null
    done
  else
    local log
    log=$(meson setup "$directory" "$@" 2>&1) || { echo "$log" >&2; exit 2; }
  fi
}

# build [TARGET...]
build() {
  ninja -C "$build_dir" -j "$jobs" "$@" >&2
}

# run_tests [ARGUMENT...]: the last line counts the cases. Arguments go to `meson test`.
run_tests() {
  rm -f "$build_dir/meson-logs/testlog.json"
  meson test -C "$build_dir" --no-rebuild --print-errorlogs "$@" || true
  python3 tests/support/tally.py "$build_dir/meson-logs/testlog.json"
}
