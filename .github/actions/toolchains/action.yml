name: Toolchains
description: Installs the Rust, Node and Python that belay is built and tested with.

runs:
  using: composite
  steps:
    - run: |
        rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
        rustup default 1.95
      shell: bash
    - uses: actions/setup-node@v5
      with:
        node-version: 22
    - uses: actions/setup-python@v6
      with:
        python-version: "3.11"
