# A version tag drafts a release. Run by hand, it only builds and checks the packages.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        # The desktop app links to the system's libraries, so Linux builds on the older Ubuntu.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/toolchains
      - run: packaging/package.sh dist
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$(target/release/belay --version)" = "belay ${GITHUB_REF_NAME#v}"
      - name: Run the package, and on Linux in old and minimal images
        run: |
          if [ "$RUNNER_OS" = Linux ]; then set -- centos:7 debian:10-slim ubuntu:18.04; fi
          packaging/check-package.sh dist/*.tar.gz "$@"
      - name: Bundle the desktop app
        run: |
          BELAY_BIN=target/release/belay scripts/bundle-desktop.sh
          find desktop/target/release/bundle -maxdepth 2 \( -name '*.deb' -o -name '*.dmg' \) -exec cp {} dist \;
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist/*
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum -- belay* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes -- *
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
