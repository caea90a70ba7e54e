import { fixturePath, permissionTo, withAgentFile } from '../../harness/sdk/index.ts';
import type { Change, Control, Fault, Fixtures } from '../../harness/sdk/index.ts';

/** Its pods run the image of kube-proxy, which every node of kind holds. */
function withChart(...values: string[]): Change {
  const chart = fixturePath('add-ons', 'chart');
  const release = { chart, values: values.map((file) => `${chart}/${file}`), namespace: 'add-ons', release: 'sample' };
  return { target: (target) => ({ ...target, charts: [...target.charts, release] }) };
}

/** Their tasks run programs of the node, and so need no image. */
function withJobs(...names: string[]): Change {
  const withRawExec = withAgentFile('06-raw-exec.hcl', 'plugin "raw_exec" {\n  config {\n    enabled = true\n  }\n}\n');
  const jobs = names.map((name) => fixturePath('add-ons', 'jobs', `${name}.nomad.hcl`));
  return { target: (target) => withRawExec({ ...target, jobs: [...target.jobs, ...jobs] }) };
}

/** Not through `apply`, whose labels would make it one of seatrial's own. */
async function addDnsWithoutItsConfiguration({ kube }: Fixtures): Promise<void> {
  const labels = { app: 'node-dns' };
  const spec = {
    containers: [
      {
        name: 'dns',
        image: 'seatrial.invalid/never-started:1',
        imagePullPolicy: 'Never',
        volumeMounts: [{ name: 'settings', mountPath: '/etc/dns' }],
      },
    ],
    volumes: [{ name: 'settings', configMap: { name: 'node-dns' } }],
  };
  const body = {
    metadata: { name: 'node-dns' },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  };
  const { status, message } = await kube.call({
    ...permissionTo('create', 'daemonsets.apps'),
    namespace: 'kube-system',
    body,
  });
  if (status !== 201) throw new Error(`The DaemonSet node-dns could not be created: ${message}`);
}

export const addOnFaults: Fault[] = [
  {
    id: 'add-ons-cannot-start',
    title:
      "Of a chart's workloads, one has a bad image, one a bad flag, one is refused by Pod Security, one lacks a toleration, and one its Secret.",
    distributions: ['kind'],
    ...withChart('broken.yaml'),
    control: withChart(),
    breaks: ['addons/own-workloads-start'],
    names: [
      /no valid name/,
      /unknown flag: --no-such-flag/,
      /violates PodSecurity/,
      /does not tolerate/,
      /Secret licence/,
    ],
    causes: [
      /^Job add-ons\/misnamed: image /,
      /^Deployment add-ons\/crashing: container main exits$/,
      /^DaemonSet add-ons-baseline\/on-the-host: pods are refused$/,
      /^Deployment add-ons\/intolerant: taint node-role\.kubernetes\.io\/control-plane:NoSchedule$/,
      /^StatefulSet add-ons\/secretless: no Secret licence$/,
    ],
  },
  {
    id: 'system-workload-cannot-start',
    title: 'A DaemonSet in kube-system mounts a ConfigMap that the distribution does not ship.',
    distributions: ['kind', 'k3s'],
    apply: addDnsWithoutItsConfiguration,
    breaks: ['addons/system-workloads-start'],
    names: [/needs the ConfigMap node-dns/],
    causes: [/^DaemonSet kube-system\/node-dns: no ConfigMap node-dns$/],
  },
  {
    id: 'nomad-jobs-cannot-start',
    title: "Of the target's jobs, one keeps exiting, and one has a constraint that no client meets.",
    distributions: ['nomad'],
    ...withJobs('healthy', 'crashing', 'unplaced'),
    control: withJobs('healthy'),
    breaks: ['addons/own-workloads-start'],
    names: [/no licence was found/, /meta\.disk/],
    causes: [/^job default\/crashing: task main exits$/, /^job default\/unplaced: group main is not placed$/],
  },
];

export const addOnControls: Control[] = [
  {
    id: 'add-ons-start-late',
    title: 'A chart has a CRD with an object, hooks, a Pod that ends, and a Job that fails until the hooks have run.',
    distributions: ['kind'],
    ...withChart(),
    tookEffect: ({ checks }) => checks.some(({ message }) => message.includes('Job add-ons/retried')),
  },
];
