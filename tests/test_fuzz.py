"""Runs the fuzzers on a few seeds. `./run fuzz`, `./run sanitize` and `./run fuzz-files` run more."""

import fuzz
import fuzz_files
import pytest


@pytest.mark.parametrize("seed", range(400))
def test_random_parameters_satisfy_invariants(seed, call_stock):
    fuzz.check_seed(seed, call_stock)


@pytest.mark.parametrize("seed", range(200))
def test_mutated_files_do_not_crash_parsers(seed):
    fuzz_files.check_seed(seed)
