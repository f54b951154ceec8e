# NOT YET RUN: this workflow, and [tool.cibuildwheel] in pyproject.toml, have never been executed.
# It builds wheels for Linux, macOS and Windows, and publishes nothing.
name: wheels

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
      - run: pipx run "cibuildwheel>=4.4,<5" --output-dir wheelhouse
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.runner }}
          path: wheelhouse/*.whl
          if-no-files-found: error
