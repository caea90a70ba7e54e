name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - uses: actions/setup-go@v5
        with:
          go-version-file: fixtures/programs/go.mod
          cache-dependency-path: fixtures/*/go.sum
      - uses: mamba-org/setup-micromamba@v2
      - name: Raise the limits that two clusters and the plugin's tests need
        run: sudo sysctl fs.inotify.max_user_instances=512 kernel.apparmor_restrict_unprivileged_userns=0
      - run: bash .ci/run
        env:
          CHROMIUM: /usr/bin/google-chrome
