# Publishes a GitHub release to PyPI. The PyPI project must first name this workflow as a trusted publisher.
name: Release
on:
  release: {types: [published]}
permissions: {contents: read}
jobs:
  test:
    uses: ./.github/workflows/ci.yml
  build:
    needs: test
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with: {python-version: "3.12"}
      - run: pip install build twine && python -m build && twine check --strict dist/*
      - name: The tag names the version that was built
        run: test -f "dist/fairgauss-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v7
        with: {name: dist, path: dist}
  publish:
    needs: build
    runs-on: ubuntu-latest
    environment: pypi
    permissions: {id-token: write}
    steps:
      - uses: actions/download-artifact@v8
        with: {name: dist, path: dist}
      - uses: pypa/gh-action-pypi-publish@release/v1
