#!/usr/bin/env bash
# At scale 0.01, Troupe and the floor give the results that the manual lists, which Spark also gives.
#
#   results.sh WORKLOADS_MD BIN_DIR
set -euo pipefail
manual=$1 bin=$2
data=$(mktemp -d)
trap 'rm -rf "$data"' EXIT
"$bin/generate_inputs" "$data" 0.01 1

expect_result() {
  local program=$1 workload=$2 expected report
  shift 2
  expected=$(awk -F'`' -v row="| $workload | " '$1 == row { print $4 }' "$manual")
  report=$("$bin/$program" "$workload" 0.01 1 "$data" "$@")
  if [[ $report != *"\"result\":\"$expected\""* ]]; then
    echo "FAILED: $program $workload $*: expected '$expected' but got $report" >&2
    exit 1
  fi
}

for workload in wordcount sort reduce group join pagerank kmeans topk latency tasks; do
  [[ $workload == latency || $workload == tasks ]] || expect_result floor_workloads $workload
  expect_result troupe_workloads $workload 8 1 --troupe.threads=2
  expect_result troupe_workloads $workload 0 1 --troupe.workers=2
done
