name: Release

on:
  release:
    types: [published]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  matrix:
    uses: ./.github/workflows/conformance.yml
    with:
      # Named, so that a target whose image cannot be pulled fails the release and is not just "not run".
      targets: >-
        kind@1.29 kind@1.30 kind@1.31 kind@1.32 kind@1.33 kind@1.34 kind@1.35 kind@1.36 kind@1.37
        k3s@1.29 k3s@1.30 k3s@1.31 k3s@1.32 k3s@1.33 k3s@1.34 k3s@1.35 k3s@1.36 k3s@1.37
        nomad@1.3 nomad@1.4 nomad@1.5 nomad@1.6 nomad@1.7 nomad@1.9 nomad@1.11 nomad@2.0 nomad@2.1
        kind-1.36-to-1.37 kind-1.37-kubelet-1.34 k3s-1.36-to-1.37 nomad-2.0-to-2.1
      config: .github/release-targets.yaml
      runners: ubuntu-24.04 ubuntu-24.04-arm

  attach:
    needs: matrix
    # A matrix with red cells is published too.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: seatrial-matrix
      - run: gh release upload --clobber -- "$TAG" matrix.html matrix.md matrix.json
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          TAG: ${{ github.event.release.tag_name }}

  prove:
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    strategy:
      fail-fast: false
      matrix:
        target: [kind@1.37, k3s@1.37, nomad@2.1]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: bash scripts/github/install.sh
      - run: exec node dist/harness/cli/main.js prove --target "$TARGET" --out proof
        env:
          TARGET: ${{ matrix.target }}
      - if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: proof-${{ matrix.target }}
          path: proof
          overwrite: true

  images:
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    env:
      REGISTRY: ${{ vars.IMAGE_REGISTRY }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: bash scripts/github/install.sh
      - name: Log in
        run: |
          : "${REGISTRY:?Set the repository variable IMAGE_REGISTRY to HOST/OWNER.}"
          docker login --username "$GITHUB_ACTOR" --password-stdin -- "${REGISTRY%%/*}" <<<"$TOKEN"
        env:
          TOKEN: ${{ github.token }}
      # Tags differ by architecture, so the two jobs need no manifest list.
      - run: node dist/harness/cli/main.js images kind nomad --own --push "$REGISTRY"
