"""Benchmarks. Each row is measured beside its reference, in the same run."""
