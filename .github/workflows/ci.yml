name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      # The release whose clippy the code is kept clean for.
      - run: rustup toolchain install 1.95 --profile minimal --component rustfmt,clippy
      - run: rustup default 1.95
      - run: .ci/run
