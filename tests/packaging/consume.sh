#!/usr/bin/env bash
# Builds the project in consumer/ against Troupe by one route, and runs its word count on worker processes.
#
#   consume.sh install|deb|fetch_content SOURCE_DIR BUILD_DIR
set -euo pipefail
route=$1 source=$2 build=$3

# The path is the same in every run, so that ccache can help.
scratch=$build/tests/packaging/$route
rm -rf "$scratch"
mkdir -p "$scratch"
cd "$scratch"

fail() {
  echo "FAILED: $1" >&2
  exit 1
}

configure() {
  cmake -G Ninja -S "$source/tests/packaging/consumer" -B consumer -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$(command -v ccache)" "$@"
}

configure_with_prefix() {
  [[ -z $(find "$1/include" -type l) ]] || fail "some installed headers are links"
  [[ $(grep -rlE '#include <(caf|capnp|kj)/' "$1/include") == "$1/include/troupe/caf.hpp" ]] ||
    fail "caf.hpp should be the one installed header that needs CAF or Cap'n Proto"
  if grep -rF "$source" "$1" --include='*.cmake'; then fail "the CMake package points into the checkout"; fi
  configure -DCMAKE_PREFIX_PATH="$scratch/$1"
  grep -qF "Troupe_DIR:PATH=$scratch/$1/" consumer/CMakeCache.txt || fail "another Troupe was found"
}

from_install() {
  cmake --install "$build" --prefix "$scratch/first" >/dev/null
  mv first moved
  configure_with_prefix moved
}

from_deb() {
  cpack --config "$build/CPackConfig.cmake" -B "$scratch"
  local depends
  depends=$(dpkg-deb --field ./*.deb Depends)
  for package in libboost1.81-dev libcaf-core libcapnp libstdc++6; do
    [[ $depends == *"$package"* ]] || fail "$package is not among the dependencies: $depends"
  done
  dpkg-deb --extract ./*.deb root
  configure_with_prefix root/usr
}

# This compiles the library again, so it does so unoptimised, and with the other supported compiler.
from_fetch_content() {
  local git=(git --git-dir=troupe.git --work-tree="$source" -c user.name=test -c user.email=test@localhost)
  git init --quiet --bare --initial-branch=main troupe.git
  "${git[@]}" add --all
  "${git[@]}" commit --quiet --no-gpg-sign --message "The working tree"
  configure -DTROUPE_GIT_URL="file://$scratch/troupe.git" -DCMAKE_CXX_COMPILER=clang++-19 \
    -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0 -DBUILD_TESTING=ON
  if grep -E -m 1 ' -W(all|extra|error)|troupe-src/(tests|examples|benchmarks|tools)/' consumer/compile_commands.json; then
    fail "Troupe's warning flags or its own programs reached the user's build"
  fi
}

"from_$route"
cmake --build consumer --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"

printf 'to be or\nnot to be\n' >input.txt
for program in all_in_one with_shared_pipeline; do
  "consumer/$program" input.txt --troupe.workers=2 >output.txt
  diff output.txt <(printf '%s\n' '2 workers' 'be 2' 'not 1' 'or 1' 'to 2')
done
