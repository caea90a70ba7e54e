import type { Need } from '../sdk/check.ts';
import type { Capabilities, Connection, Platform } from '../sdk/connection.ts';
import { plainDriver, type Deployment, type Driver } from '../sdk/deployment.ts';
import { inOrderOfUse } from '../sdk/nodes.ts';
import { driverProfiles, type DriverProfile } from '../sdk/volumes.ts';
import type { Subject } from '../config/target.ts';
import { fixturePath } from '../process/fixture-path.ts';
import type { ProgramName } from '../containers/images/image.ts';

export type Layout = Pick<Connection, 'nodes' | 'rootless'> & { capabilities: Pick<Capabilities, 'sharedDirectory'> };

const TRAITS: Record<DriverProfile, Partial<Driver>> = {
  csi: { attach: true, attacher: true },
  'csi-policy-file': { fsGroupPolicy: 'File' },
  'csi-policy-none': { fsGroupPolicy: 'None' },
  witness: { attach: true, attacher: true },
  'witness-mount-group': { args: ['--mount-group'] },
  'witness-limited': { args: ['--max-volumes=1'] },
  'witness-storage': { args: ['--clone'], mountOptions: ['noatime'] },
  'witness-topology': { args: ['--topology'], lateBinding: true },
  'witness-slow': { attach: true, attacher: true, args: ['--attach-blocks=10s'] },
};
const ON_TWO_NODES = ['witness', 'witness-storage', 'witness-topology'];

/** The sidecars for these are built and deployed only when a chosen check needs them. */
function withFeatures(driver: Driver, needs: Set<Need>): Driver {
  if (!driver.profiles.includes('witness-storage')) return driver;
  const [expansion, snapshots] = [needs.has('expansion'), needs.has('snapshots')];
  const args = [...driver.args, ...(expansion ? ['--expand=online'] : []), ...(snapshots ? ['--snapshots'] : [])];
  return { ...driver, args, expansion, resizer: expansion, snapshots, snapshotter: snapshots };
}

/** The healthy deployment for what the chosen checks need, and no more. Its images are filled in when they are loaded. */
export function planDeployment(
  needs: Set<Need>,
  { nodes, capabilities, rootless }: Layout,
  main: Driver['program'],
  subject: Partial<Subject> = {},
): Deployment {
  const { first, second } = inOrderOfUse(nodes);
  const spans = capabilities.sharedDirectory;
  const drivers = new Map<string, Driver>();
  for (const profile of driverProfiles.filter((one) => needs.has(one))) {
    const program = profile.startsWith('csi') ? main : 'witness';
    const id = profile.replace(/^csi/, program === 'witness' ? 'witness' : 'hostpath');
    drivers.set(id, {
      ...plainDriver(id, first),
      program,
      // csi-hostpath attaches on one node only. witness's controller is on the node that no check kills.
      ...(ON_TWO_NODES.includes(id) && spans && { nodes: [...new Set([second, first])] }),
      ...TRAITS[profile],
      ...(rootless && { mountOptions: [] }),
      profiles: [...(drivers.get(id)?.profiles ?? []), profile],
    });
  }
  return {
    images: {},
    drivers: [...drivers.values()].map((driver) => withFeatures(driver, needs)),
    snapshotController: needs.has('snapshots'),
    imagePullSecrets: subject.imagePullSecrets ?? [],
    ownStorage: subject.ownStorage ?? [],
    ownSizes: subject.ownSizes ?? {},
    ownSettings: subject.ownSettings,
    podDefaults: subject.podDefaults,
    nodeIdentities: subject.nodeIdentities ?? [],
    cloudController: subject.cloudController,
    installedCloudController: subject.installedCloudController,
    kubeletDirectory: subject.kubeletDirectory ?? '/var/lib/kubelet',
    attacherLacks: [],
    prestartUser: 0,
    cloudChart: { path: fixturePath('chart'), values: {} },
  };
}

/** These bring the probe along, as every driver does. */
export const PROBE_NEEDS: Need[] = ['probe', 'own-storage', 'storage', 'kubelet-api'];

/** The nodes on which each program runs. */
export function placePrograms(
  needs: Set<Need>,
  deployment: Deployment,
  cluster: Layout & { platform: Platform },
): Map<ProgramName, string[]> {
  const places = new Map<ProgramName, string[]>();
  const place = (program: ProgramName, nodes: string[]): void =>
    void places.set(program, [...new Set([...(places.get(program) ?? []), ...nodes])]);
  const everywhere = cluster.nodes.map(({ name }) => name);
  if (PROBE_NEEDS.some((need) => needs.has(need)) || deployment.drivers.length > 0) place('probe', everywhere);
  if (needs.has('cloud') || deployment.installsCloudController)
    place('cloud-controller', [inOrderOfUse(cluster.nodes).first]);
  for (const driver of deployment.drivers) {
    place(driver.program, driver.nodes);
    if (cluster.platform !== 'kubernetes') continue;
    place('csi-provisioner', driver.nodes.slice(0, 1));
    if (driver.attacher) place('csi-attacher', driver.nodes.slice(0, 1));
    if (driver.resizer) place('csi-resizer', driver.nodes.slice(0, 1));
    if (driver.snapshotter) place('csi-snapshotter', driver.nodes.slice(0, 1));
    if (driver.snapshots && deployment.snapshotController)
      place('snapshot-controller', [inOrderOfUse(cluster.nodes).second]);
    if (driver.program === 'csi-hostpath') place('csi-registrar', driver.nodes);
  }
  return places;
}
