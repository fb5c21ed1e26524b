#!/usr/bin/env bash
# commands_test.sh EXAMPLES STAND_IN CUBLAS_STAND_IN: the examples' options, and their exchange with
# CUDA programs.
set -uo pipefail

examples=$(realpath "$1")
stand_in=$(realpath "$2")
cublas_stand_in=$(realpath "$3")
run_cuda=$(realpath "$(dirname "$0")/../../examples/run-cuda")
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch" || exit 2
count=0

# expect NAME STATUS PATTERN COMMAND...
expect() {
  local name=$1 wanted=$2 pattern=$3 output status
  shift 3
  output=$("$@" 2>&1)
  status=$?
  count=$((count + 1))
  if ((status == wanted)) && [[ $output =~ $pattern ]]; then
    echo "ok $count $name"
  else
    echo "not ok $count $name"
    echo "# exit status $status"
    echo "# ${output//$'\n'/$'\n'# }"
  fi
}

# script PATH BODY
script() {
  printf '#!/usr/bin/env bash\n%s\n' "$2" >"$1"
  chmod +x "$1"
}

expect "the devices are listed" 0 '^0: ' "$examples" --list-devices
device=$("$examples" --list-devices | sed -n 's/^0: //p')
expect "a device is chosen by its name" 0 ' 0 not' "$examples" gradient --device "${device^^}"
expect "a device is chosen by its number" 0 ' 0 not' "$examples" gradient --device 0
expect "an unknown device is an error that lists the devices" 2 "matches 'abacus'.*0: " \
  "$examples" --device abacus
expect "an unknown example is an error" 2 "'cold' is neither" "$examples" cold
expect "an option needs its value" 2 '--device needs a value' "$examples" --device
expect "an unknown SIMD target is an error" 2 'choose from' "$examples" --simd MMX

# The examples' own tests cover the best target, which comes first.
read -ra targets < <("$examples" --simd MMX 2>&1 | sed 's/.*choose from //; s/,//g')
for target in "${targets[@]:1}"; do
  expect "the verdicts hold on $target" 0 "SIMD $target.*SIMD $target.*SIMD $target" \
    "$examples" dot heat gradient --simd "$target"
done

programs="the user's programs"
mkdir "$programs"
with_programs=("$examples" gradient --cuda-programs "$programs")
expect "a CUDA program that is not built is skipped" 0 'needs nvcc.* 2 skipped' "${with_programs[@]}"
cp "$stand_in" "$programs/gradient-cuda"
script "$programs/gradient-cuda-fast" 'echo "no GPU here" >&2; exit 77'
expect "a CUDA program is run, or skipped with its own reason" 0 \
  'pass +CUDA, profile cuda .*cuda-fast: no GPU here.* 1 skipped' "${with_programs[@]}"
script "$programs/gradient-cuda-fast" 'echo "out of memory" >&2; exit 2'
expect "a CUDA program's error is no skip" 2 'status 2: out of memory' "${with_programs[@]}"

with_files=("$examples" gradient --cuda-dir exchange)
iris=exchange/gradient/iris
script nvcc "cp ${stand_in@Q} \"\${@: -1}\""
expect "run-cuda needs inputs" 2 'holds no inputs' env NVCC=./nvcc "$run_cuda" exchange
expect "the inputs are written for another machine" 0 'result-cuda.npy yet.* 2 skipped' \
  "${with_files[@]}"
expect "run-cuda leaves a result of each build" 0 'result-cuda.npy.*result-cuda-fast.npy' \
  env NVCC=./nvcc "$run_cuda" exchange
expect "the results that come back are checked" 0 'pass +CUDA.*pass +CUDA.* 0 skipped' \
  "${with_files[@]}"
cp "$iris/w.npy" "$iris/result-cuda.npy"
expect "a wrong result gives exit status 1" 1 'fail +CUDA.*EXPECTED pass' "${with_files[@]}"
truncate -s -1 "$iris/x.npy"
expect "a result of other inputs is refused" 2 'x.npy differs' "${with_files[@]}"
expect "a file cut short is refused" 2 'x.npy: the data' "$stand_in" "$iris" result.npy
cp "$iris/y.npy" "$iris/x.npy"
expect "a file of another type is refused" 2 "x.npy: .*'<f4'" "$stand_in" "$iris" result.npy
cp "$iris/lambda.npy" "$iris/x.npy"
expect "a file of another rank is refused" 2 'x.npy: expected 2' "$stand_in" "$iris" result.npy

expect "cuBLAS is skipped if it is not built" 0 'needs nvcc.* and cuBLAS.* 3 skipped' \
  "$examples" gemm --cuda-programs "$programs"
with_files=("$examples" gemm --cuda-dir products)
script nvcc "[[ \$* == *cublas.cu*-lcublas* ]] && cp ${cublas_stand_in@Q} \"\${@: -1}\""
"${with_files[@]}" >/dev/null
expect "run-cuda leaves a result of each cuBLAS mode" 0 '(/result-cublas.npy.*){3}' \
  env NVCC=./nvcc "$run_cuda" products
expect "the cuBLAS program's layout and settings are those declared" 0 \
  '(pass +cuBLAS.*){3} 0 skipped' "${with_files[@]}"
cp products/gemm/f32/a.npy products/gemm/bf16
expect "the cuBLAS program rounds no input" 2 'only bf16 values' \
  "$cublas_stand_in" products/gemm/bf16 result.npy
cp products/gemm/f32/a.npy products/gemm/bf16/b.npy
expect "the cuBLAS program refuses shapes that do not fit" 2 'do not fit' \
  "$cublas_stand_in" products/gemm/bf16 result.npy

echo "1..$count"
