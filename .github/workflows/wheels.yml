# Builds the wheels, and tests each on a real machine of its kind. pyproject.toml has the settings.
name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  sdist:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist/*.tar.gz
          if-no-files-found: error

  # From the sdist, which has libuv's sources, and whose line ends no checkout has changed.
  wheels:
    name: ${{ matrix.python }}-${{ matrix.target.tag }}
    needs: sdist
    runs-on: ${{ matrix.target.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        python: [cp311, cp312, cp313, cp314, cp314t, cp315]
        target:
          - {tag: manylinux_x86_64, runner: ubuntu-24.04}
          - {tag: musllinux_x86_64, runner: ubuntu-24.04}
          - {tag: manylinux_aarch64, runner: ubuntu-24.04-arm}
          - {tag: musllinux_aarch64, runner: ubuntu-24.04-arm}
          - {tag: macosx_arm64, runner: macos-15}
          - {tag: macosx_x86_64, runner: macos-15-intel}
          - {tag: win_amd64, runner: windows-2025}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: sdist
          path: dist
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - name: Build and test
        shell: bash
        env:
          CIBW_BUILD: ${{ matrix.python }}-${{ matrix.target.tag }}
        run: |
          python -m pip install "cibuildwheel==4.4.0"
          python -m cibuildwheel --output-dir wheelhouse dist/*.tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.python }}-${{ matrix.target.tag }}
          path: wheelhouse/*.whl
          if-no-files-found: error
