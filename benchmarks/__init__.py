"""Benchmarks against stock LightGBM and peer libraries. Run them with `./run bench`."""
