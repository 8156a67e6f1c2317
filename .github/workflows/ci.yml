name: CI
on:
  push: {branches: [main]}
  pull_request:
  workflow_call:
permissions: {contents: read}
jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      matrix: {python: ["3.11", "3.13"]}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with: {python-version: "${{ matrix.python }}"}
      - uses: quarto-dev/quarto-actions/setup@v2
      - run: .ci/run
  platforms:
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix: {os: [macos-latest, windows-latest]}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with: {python-version: "3.12"}
      - if: runner.os == 'macOS'
        run: brew install libomp
      - run: pip install -e ".[dev]"
      - run: fairgauss demo --out demo
      - run: pytest
        env: {PYTHONUTF8: "1"}
