# Reusable: runs each target on a runner of its own, and merges one matrix. See docs/actions.md.
name: Conformance

on:
  workflow_call:
    inputs:
      targets:
        description: 'Targets, such as "kind@1.34 nomad@1.11". By default, those of the configuration.'
        type: string
      runners:
        description: Runner labels. Every target runs on each.
        type: string
        default: ubuntu-24.04
      build-artifact:
        description: An artifact of this run, which is unpacked into `build-path`.
        type: string
      build-path:
        description: Where in the workspace the build artifact goes.
        type: string
        default: build
      name:
        description: Starts the names of the artifacts. Two calls in one run need two names.
        type: string
        default: seatrial
      # The rest are the action's.
      config: { type: string, default: none }
      image: { type: string, default: none }
      binaries: { type: string, default: none }
      upgrade-from: { type: string }
      kubelet-version: { type: string }
      chart: { type: string, default: none }
      values: { type: string }
      manifests: { type: string, default: none }
      chart-namespace: { type: string }
      baseline: { type: string }
      only: { type: string }
      skip: { type: string }
      require: { type: string }
      quick: { type: boolean }
      concurrency: { type: string }
      timeout-scale: { type: string }
      verbose: { type: boolean }
      prebuilt: { type: string }
    outputs:
      verdict:
        description: The verdict of all targets together.
        value: ${{ jobs.merge.outputs.verdict }}
      artifact:
        description: The artifact that holds matrix.html, matrix.md and matrix.json.
        value: ${{ jobs.merge.outputs.artifact }}

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    outputs:
      jobs: ${{ steps.plan.outputs.jobs }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # `github.repository` is the caller's. `job.workflow_*` is where this file comes from.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ job.workflow_repository }}
          ref: ${{ job.workflow_sha }}
          path: .seatrial
          persist-credentials: false
      - if: inputs.build-artifact != ''
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: ${{ inputs.build-artifact }}
          path: ${{ inputs.build-path }}
      - name: Restore the modes that an artifact loses
        if: inputs.build-artifact != ''
        run: chmod -R a+x -- "$BUILD_PATH"
        env:
          BUILD_PATH: ${{ inputs.build-path }}
      - run: bash .seatrial/scripts/github/install.sh
      - name: Plan the jobs
        id: plan
        run: node .seatrial/dist/scripts/github/main.js plan
        env:
          SEATRIAL_INPUTS: ${{ toJSON(inputs) }}

  trial:
    name: ${{ matrix.label }}
    needs: plan
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.jobs) }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ job.workflow_repository }}
          ref: ${{ job.workflow_sha }}
          path: .seatrial
          persist-credentials: false
      - if: inputs.build-artifact != ''
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: ${{ inputs.build-artifact }}
          path: ${{ inputs.build-path }}
      - name: Restore the modes that an artifact loses
        if: inputs.build-artifact != ''
        run: chmod -R a+x -- "$BUILD_PATH"
        env:
          BUILD_PATH: ${{ inputs.build-path }}
      - uses: ./.seatrial
        with:
          targets: ${{ matrix.target }}
          artifact: ${{ matrix.artifact }}
          summary: false
          config: ${{ inputs.config }}
          image: ${{ inputs.image }}
          binaries: ${{ inputs.binaries }}
          upgrade-from: ${{ inputs.upgrade-from }}
          kubelet-version: ${{ inputs.kubelet-version }}
          chart: ${{ inputs.chart }}
          values: ${{ inputs.values }}
          manifests: ${{ inputs.manifests }}
          chart-namespace: ${{ inputs.chart-namespace }}
          baseline: ${{ inputs.baseline }}
          only: ${{ inputs.only }}
          skip: ${{ inputs.skip }}
          require: ${{ inputs.require }}
          quick: ${{ inputs.quick }}
          concurrency: ${{ inputs.concurrency }}
          timeout-scale: ${{ inputs.timeout-scale }}
          verbose: ${{ inputs.verbose }}
          prebuilt: ${{ inputs.prebuilt }}

  merge:
    needs: [plan, trial]
    # Also after a failed plan: a required job that is skipped counts as passed.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    outputs:
      verdict: ${{ steps.merge.outputs.verdict }}
      artifact: ${{ inputs.name }}-matrix
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ job.workflow_repository }}
          ref: ${{ job.workflow_sha }}
          path: .seatrial
          persist-credentials: false
      - run: bash .seatrial/scripts/github/install.sh
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: ${{ inputs.name }}-job-*
          merge-multiple: true
          path: artifacts
      - name: Merge the results
        id: merge
        run: node .seatrial/dist/scripts/github/main.js merge artifacts matrix
        env:
          SEATRIAL_JOBS: ${{ needs.plan.outputs.jobs }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ inputs.name }}-matrix
          path: matrix
          overwrite: true
