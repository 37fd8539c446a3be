name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  CARGO_TERM_COLOR: always
  # Lints, and the compiler's messages that tests/ui compares, change with the version.
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    name: PostgreSQL ${{ matrix.postgres }}
    # The image has Chrome and its chromedriver. Ubuntu's own Chromium is a snap, which the tests cannot use.
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        # The lints do not depend on PostgreSQL, so they run once.
        include:
          - { postgres: 14, checks: scripts/test }
          - { postgres: 18, checks: .ci/run }
    env:
      PG_BIN: /usr/lib/postgresql/${{ matrix.postgres }}/bin
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: Swatinem/rust-cache@v2
      - name: Install PostgreSQL from its own repository
        run: |
          sudo /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y
          sudo apt-get install -y --no-install-recommends postgresql-${{ matrix.postgres }}
      - run: ${{ matrix.checks }}

  minimum-rust:
    name: Minimum Rust version
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - name: Read it from Cargo.toml
        run: sed -n 's/^rust-version = "\(.*\)"/MINIMUM_RUST=\1/p' Cargo.toml >>"$GITHUB_ENV"
      - run: rustup toolchain install "$MINIMUM_RUST" --profile minimal
      - name: Check the published crates, with every feature but sqlx
        run: >-
          cargo "+$MINIMUM_RUST" check --locked --workspace --exclude evenkeel-bench --exclude 'evenkeel-*tests'
          --features evenkeel/opentelemetry,evenkeel/testing,evenkeel/uuid

  package:
    name: Packages
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          # Cargo fetches from this checkout, for which it needs the whole history.
          fetch-depth: 0
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: scripts/package
