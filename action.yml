name: seatrial
description: Checks volumes, node identity and cloud-controller access on real Kubernetes and Nomad clusters.
branding:
  icon: anchor
  color: blue

# What is under test defaults to "none", so that an expression that came out empty is refused and does not test stock.
inputs:
  targets:
    description: 'Targets, such as "kind@1.34 nomad@1.11", or names from the configuration.'
  config:
    description: A seatrial.yaml.
    default: none
  image:
    description: Your node image, by name or as a tar file.
    default: none
  binaries:
    description: Your program, or a folder of programs.
    default: none
  upgrade-from:
    description: The release that the cluster starts as, before it is upgraded in place.
  kubelet-version:
    description: The older release that the workers' kubelets run.
  kubeconfig:
    description: The path of the kubeconfig of a running cluster.
    default: none
  context:
    description: The context of that kubeconfig.
  nomad-address:
    description: The address of a running Nomad. Its token comes from NOMAD_TOKEN.
    default: none
  disposable:
    description: Allows privileged, cluster-wide and disruptive checks on the running cluster.
    default: 'false'
  chart:
    description: Your cloud controller's chart.
    default: none
  values:
    description: Values files for the chart, one to a line.
  manifests:
    description: Your cloud controller's manifests, one path to a line.
    default: none
  chart-namespace:
    description: The namespace that the chart is installed in.
  baseline:
    description: The file of failures that you accept.
  only:
    description: Globs of the checks to run.
  skip:
    description: Globs of the checks to leave out.
  require:
    description: Globs of the checks that must run.
  quick:
    description: Leaves out the disruptive checks.
    default: 'false'
  fault:
    description: A fault to inject, to see the gate close.
  control:
    description: A control to apply, to see that an unusual but healthy cluster passes.
  concurrency:
    description: The most checks at once on one cluster.
  timeout-scale:
    description: Multiplies every time limit.
  verbose:
    description: Prints each command, request and wait. debug.log in the artifact has them either way.
    default: 'false'
  prebuilt:
    description: The registry to which seatrial's own images were published. Without it they are built.
  artifact:
    description: The name of the artifact. By default, one that no other job has.
  upload:
    description: Uploads results and evidence as an artifact.
    default: 'true'
  summary:
    description: Writes the matrix to the job summary.
    default: 'true'
  cache:
    description: Keeps the programs that seatrial builds for later runs.
    default: 'true'

outputs:
  verdict:
    description: 'conforming, not conforming, could not tell, or no check ran.'
    value: ${{ steps.run.outputs.verdict }}
  exit-code:
    description: The exit code of `seatrial run`.
    value: ${{ steps.run.outputs.exit-code }}
  results:
    description: The folder of the matrix, and of each target's results.json, junit.xml, debug.log and evidence.
    value: ${{ steps.prepare.outputs.results }}
  artifact:
    description: The name of the artifact.
    value: ${{ steps.prepare.outputs.artifact }}

runs:
  using: composite
  steps:
    - name: Install seatrial
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/github/install.sh"

    - name: Read the inputs
      id: prepare
      shell: bash
      run: node "$GITHUB_ACTION_PATH/dist/scripts/github/main.js" prepare
      env:
        SEATRIAL_INPUTS: ${{ toJSON(inputs) }}

    - name: Restore built programs
      id: restore
      if: steps.prepare.outputs.cache == 'true'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.cache-paths }}
        key: ${{ steps.prepare.outputs.cache-key }}
        restore-keys: ${{ steps.prepare.outputs.cache-family }}

    - name: Run the checks
      id: run
      shell: bash
      # Without exec, the signal of a cancelled job would end the shell and leave the clusters.
      run: exec node "$GITHUB_ACTION_PATH/dist/scripts/github/main.js" run
      env:
        SEATRIAL_INPUTS: ${{ toJSON(inputs) }}
        SEATRIAL_RESULTS: ${{ steps.prepare.outputs.results }}

    - name: Upload the results
      if: always() && steps.prepare.outputs.upload == 'true'
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.prepare.outputs.artifact }}
        path: ${{ steps.prepare.outputs.artifact-path }}
        overwrite: true

    # A key is written once, so only by a run that got as far as a verdict and has built all that it needs.
    - name: Save built programs
      if: >-
        !cancelled() && steps.restore.outcome == 'success' && steps.restore.outputs.cache-hit != 'true'
        && (steps.run.outputs.exit-code == '0' || steps.run.outputs.exit-code == '1')
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.cache-paths }}
        key: ${{ steps.prepare.outputs.cache-key }}
