import { documentsIn, objectsAmong } from '../config/manifests.ts';
import type { Chart } from '../config/target.ts';
import { workloadsIn } from '../platforms/kubernetes/add-ons/survey.ts';
import { attempt, type Finished } from '../process/command.ts';
import { limitMs } from '../process/timeouts.ts';
import type { WorkloadName } from '../sdk/add-ons.ts';

/** One of the target's charts in one cluster. Helm itself installs it, so hooks, CRDs and `lookup` work as for its users. */
export class Release {
  readonly #chart: Chart;
  readonly #helm: string;
  readonly #kubeconfig: string;

  constructor(chart: Chart, helm: string, kubeconfig: string) {
    this.#chart = chart;
    this.#helm = helm;
    this.#kubeconfig = kubeconfig;
  }

  /** Waits for the chart's hooks, and for nothing else. */
  install(signal: AbortSignal): Promise<Finished> {
    const { chart, values, release } = this.#chart;
    // Helm reads this flag as a line of CSV.
    const files = values.map((file) => `--values="${file.replaceAll('"', '""')}"`);
    const timeout = `--timeout=${limitMs('clusterStart')}ms`;
    return this.#run(['install', '--create-namespace', timeout, ...files, '--', release, chart], signal);
  }

  /** Frees the name of a release that has failed. */
  async uninstall(signal: AbortSignal): Promise<void> {
    await this.#run(['uninstall', '--no-hooks', '--', this.#chart.release], signal);
  }

  /** None until helm has rendered the chart. */
  async workloads(part: 'manifest' | 'hooks', signal: AbortSignal): Promise<WorkloadName[]> {
    const { chart, release, namespace } = this.#chart;
    const { stdout, stderr, failure } = await this.#run(['get', part, '--', release], signal);
    if (failure !== '' && !stderr.includes('release: not found')) throw new Error(failure);
    return workloadsIn(objectsAmong(documentsIn(stdout, `What ${chart} renders`)), namespace);
  }

  #run([command = '', ...args]: string[], signal: AbortSignal): Promise<Finished> {
    // These would lead helm to another cluster, whatever the kubeconfig says.
    const unset = Object.keys(process.env).filter((name) => /^HELM_(KUBE|DRIVER)/.test(name));
    const env = Object.fromEntries(unset.map((name) => [name, undefined]));
    const where = [`--kubeconfig=${this.#kubeconfig}`, `--namespace=${this.#chart.namespace}`];
    return attempt(this.#helm, [command, ...where, ...args], { env, signal });
  }
}
