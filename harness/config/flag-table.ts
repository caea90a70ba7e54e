// The flags of `run`. Its options and their types, the rerun line and the GitHub action's inputs all come from here.
import { InvalidArgumentError, Option } from 'commander';

export interface Flag {
  /** What the help calls its value. A switch has none. */
  value?: string;
  help: string;
  repeats?: true;
  parse?: (value: string) => number | string;
  conflicts?: string;
}

export interface TargetFlag extends Flag {
  /** The key of a target that it stands for, where that has another name. */
  key?: string[];
  /** Its value is, or may be, a path from the working folder. */
  isPath?: true;
}

type ValueOf<F> = F extends { repeats: true }
  ? string[]
  : F extends { parse: (value: string) => infer Parsed }
    ? Parsed
    : F extends { value: string }
      ? string
      : boolean;

/** What commander makes of a table's flags. */
export type FlagValues<Table> = { [Name in keyof Table]?: ValueOf<Table[Name]> };

function count(value: string): number {
  if (!/^[1-9]\d?$/.test(value)) throw new InvalidArgumentError('It must be a number from 1 to 99.');
  return Number(value);
}

function factor(value: string): number {
  if (/^[\d.]+$/.test(value) && Number(value) >= 0.1 && Number(value) <= 100) return Number(value);
  throw new InvalidArgumentError('It must be a number from 0.1 to 100.');
}

function label(value: string): string {
  if (/^[^\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]{1,60}$/u.test(value.trim())) return value.trim();
  throw new InvalidArgumentError('It must be one line of 1 to 60 characters.');
}

export const CONFIG_FLAG = {
  config: { value: 'file', help: 'the configuration (default: seatrial.yaml, if it is here)' },
} satisfies Record<string, Flag>;

/** `prove` has these too, and `bisect` all but `jobs`. */
export const CHECKING_FLAGS = {
  ...CONFIG_FLAG,
  only: { value: 'glob', repeats: true, help: 'run only these checks' },
  skip: { value: 'glob', repeats: true, help: 'leave out these checks' },
  quick: { help: 'leave out the disruptive checks' },
  jobs: {
    value: 'n',
    parse: count,
    help: 'clusters at once (default: as many as fit the cores, the memory and inotify)',
  },
  concurrency: { value: 'n', parse: count, help: 'checks at once on one cluster (default: all)' },
  timeoutScale: { value: 'factor', parse: factor, help: 'multiply every time limit' },
  verbose: { help: 'print each command, request and wait, as debug.log has them' },
} satisfies Record<string, Flag>;

/** These say what to test. */
export const TARGET_FLAGS = {
  image: { value: 'name|archive', isPath: true, help: 'start the nodes from your image, by name or as a tar file' },
  binaries: { value: 'file|dir', isPath: true, help: 'start the nodes with your program, or a folder of programs' },
  upgradeFrom: { value: 'version', help: 'start as this release, and upgrade in place' },
  kubeletVersion: { value: 'version', help: "run this older release on the workers' kubelets" },
  kubeconfig: { value: 'file', isPath: true, help: 'check the external Kubernetes cluster of this kubeconfig file' },
  context: { value: 'name', help: 'check the external cluster of this kubeconfig context' },
  nomadAddress: { value: 'url', help: 'check this external Nomad cluster (the token comes from NOMAD_TOKEN)' },
  disposable: { help: 'allow privileged, cluster-wide and disruptive checks on the external cluster' },
  chart: {
    value: 'path',
    isPath: true,
    key: ['cloudController', 'chart'],
    help: "check your cloud controller's Helm chart",
  },
  values: {
    value: 'file',
    repeats: true,
    isPath: true,
    key: ['cloudController', 'values'],
    help: 'values for that chart',
  },
  manifests: {
    value: 'path',
    repeats: true,
    isPath: true,
    key: ['cloudController', 'manifests'],
    help: "check your cloud controller's manifests",
  },
  chartNamespace: {
    value: 'name',
    key: ['cloudController', 'namespace'],
    help: 'the namespace of your cloud controller',
  },
} satisfies Record<string, TargetFlag>;
export type TargetFlags = FlagValues<typeof TARGET_FLAGS>;

export const RUN_FLAGS = {
  ...CHECKING_FLAGS,
  ...TARGET_FLAGS,
  require: { value: 'glob', repeats: true, help: 'exit 3 unless these checks ran' },
  fault: { value: 'id', help: 'break the cluster in a known way first; commas separate several' },
  control: { value: 'id', conflicts: 'fault', help: 'make the cluster unusual but healthy first' },
  baseline: { value: 'file', help: 'accept the failures that this file records' },
  label: { value: 'text', parse: label, help: "name this run's columns in the matrix and in diff" },
  reporter: {
    value: 'name',
    repeats: true,
    help: 'also run this Playwright reporter: html, list, github, blob or a path',
  },
  keep: { help: 'leave the clusters running' },
} satisfies Record<string, Flag>;

/** `upgradeFrom` is written `upgrade-from`. */
export function dashed(name: string): string {
  return name.replaceAll(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function optionsOf(table: Record<string, Flag>): Option[] {
  return Object.entries(table).map(([name, { value, help, repeats, parse, conflicts = [] }]) => {
    const option = new Option(`--${dashed(name)}${value ? ` <${value}>` : ''}`, repeats ? `${help} (repeats)` : help);
    if (repeats) option.argParser(repeated);
    if (parse) option.argParser(parse);
    return option.conflicts(conflicts);
  });
}
