"""The parts of benchmarks/run. docs/benchmarks.md is its manual."""
