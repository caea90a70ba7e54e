import { matchesTerms, RUN_LABEL, type ObjectOf, type ProgramViews } from '../../../harness/sdk/index.ts';
import { nameOf, type Node } from './real-nodes.ts';

type Volume = ObjectOf<'PersistentVolume'>;
type StorageClass = ObjectOf<'StorageClass'>;
type Pod = ObjectOf<'Pod'>;
type Sources = Pick<NonNullable<Volume['spec']>, 'nfs' | 'iscsi' | 'fc' | 'flexVolume' | 'mountOptions' | 'volumeMode'>;

export interface Tool {
  name: string;
  /** It must be in the root of one of these processes. */
  roots: (keyof ProgramViews)[];
  /** Where the cluster's objects do not settle that it is needed: "if the disk is not formatted yet". */
  onlyIf?: string;
}

export interface NeededTool extends Tool {
  node: string;
  /** `the PersistentVolume data`. */
  by: string;
}

export interface Storage {
  nodes: Node[];
  volumes: Volume[];
  classes: StorageClass[];
  csiNodes: ObjectOf<'CSINode'>[];
  pods: Pod[];
}

const ofKubelet = (name: string): Tool => ({ name, roots: ['kubelet'] });
const ofHost = (name: string): Tool => ({ name, roots: ['init', 'containerd'] });
/** Drivers run it on the host, or beside an iscsid that has a container of its own, as on Talos. */
const HOST_ISCSI: Tool = { name: 'iscsiadm', roots: ['init', 'containerd', 'iscsid'] };

/** The provisioners whose volumes the kubelet mounts itself. */
const MAKES_NFS = /nfs-(subdir-external|client|server)-provisioner|^openebs\.io\/nfsrwx$/;
const MAKES_ISCSI = /^openebs\.io\/provisioner-iscsi$/;

function toolsOfKubelet({ nfs, iscsi, fc, flexVolume, mountOptions = [], volumeMode }: Sources): Tool[] {
  const disk = volumeMode === 'Block' ? undefined : (iscsi ?? fc);
  const mkfs = { ...ofKubelet(`mkfs.${disk?.fsType || 'ext4'}`), onlyIf: 'if the disk is not formatted yet' };
  return [
    // With the server's address as an option, the kernel needs no helper.
    ...(nfs && !mountOptions.some((option) => /(^|,)addr=/.test(option)) ? [ofKubelet('mount.nfs')] : []),
    ...(iscsi ? [ofKubelet('iscsiadm')] : []),
    ...(disk ? [ofKubelet('blkid'), mkfs] : []),
    ...(flexVolume?.driver.endsWith('/cifs') ? [ofKubelet('mount.cifs')] : []),
  ];
}

/** What a class's parameters or a volume's attributes call for. Most drivers bring their tools in their image. */
function toolsOfDriver(driver: string, settings: Record<string, string>, volume?: Volume): Tool[] {
  if (/^(cstor|jiva)\.csi\.openebs\.io$/.test(driver)) return [HOST_ISCSI];
  if (driver === 'zfs.csi.openebs.io') return [{ ...ofHost('zfs'), ...(!volume && { onlyIf: 'if it has a pool' }) }];
  if (settings['node_attach_driver'] === 'iscsi' || /democratic-csi.*iscsi/.test(driver)) return [HOST_ISCSI];
  if (driver === 'driver.longhorn.io') {
    const isShared = volume?.spec?.accessModes?.includes('ReadWriteMany') && settings['migratable'] !== 'true';
    return isShared ? [{ name: 'mount.nfs', roots: ['init', 'containerd', 'kubelet'] }] : [];
  }
  if (driver !== 'csi.trident.netapp.io') return [];
  const { backendType = '', fsType = settings['csi.storage.k8s.io/fstype'] } = settings;
  if (backendType.includes('-nas')) return [{ ...ofHost('mount.nfs'), onlyIf: "if Trident's image has none" }];
  if (!backendType.includes('-san')) return [];
  return [
    { ...HOST_ISCSI, ...(backendType === 'ontap-san' && { onlyIf: "if the backend's sanType is iscsi" }) },
    ...(fsType && fsType !== 'raw' ? [ofHost(`mkfs.${fsType}`)] : []),
  ];
}

/** The taints of a node's state, such as not-ready or uninitialized, do not keep it for some purpose. */
const takesAnyPod = ({ spec }: Node): boolean =>
  (spec?.taints ?? []).every(
    ({ key, effect }) => effect === 'PreferNoSchedule' || /^node\.(cloudprovider\.)?kubernetes\.io\//.test(key),
  );

const isTheClusters = ({ metadata }: Volume | StorageClass | Pod): boolean =>
  metadata?.labels?.[RUN_LABEL] === undefined && !metadata?.deletionTimestamp;

function neededOn(node: Node, { volumes, classes, csiNodes, pods }: Storage): NeededTool[] {
  const name = nameOf(node);
  const drivers = csiNodes.find(({ metadata }) => metadata?.name === name)?.spec.drivers?.map((one) => one.name) ?? [];
  const here = pods.filter(
    (pod) => isTheClusters(pod) && pod.spec?.nodeName === name && !/^(Succeeded|Failed)$/.test(pod.status?.phase ?? ''),
  );
  const claims = here.flatMap(({ metadata, spec }) =>
    (spec?.volumes ?? []).map((one) => `${metadata?.namespace}/${one.persistentVolumeClaim?.claimName}`),
  );
  const needs = (by: string, tools: Tool[]): NeededTool[] => tools.map((tool) => ({ ...tool, node: name, by }));

  const ofVolumes = volumes.filter(isTheClusters).flatMap((volume) => {
    const { metadata, spec = {}, status } = volume;
    const mayCome = takesAnyPod(node) && matchesTerms(node, spec.nodeAffinity?.required?.nodeSelectorTerms);
    const isHere = claims.includes(`${spec.claimRef?.namespace}/${spec.claimRef?.name}`);
    if (!(mayCome || isHere) || /^(Released|Failed)$/.test(status?.phase ?? '')) return [];
    const { driver = '', volumeAttributes = {} } = spec.csi ?? {};
    const tools = drivers.includes(driver) ? toolsOfDriver(driver, volumeAttributes, volume) : toolsOfKubelet(spec);
    return needs(`the PersistentVolume ${metadata?.name}`, tools);
  });
  const ofClasses = classes.filter(isTheClusters).flatMap((one) => {
    const { metadata, provisioner, parameters = {}, mountOptions, allowedTopologies = [] } = one;
    const terms = allowedTopologies.map((term) => ({ matchExpressions: term.matchLabelExpressions }));
    if (!takesAnyPod(node) || !matchesTerms(node, terms)) return [];
    return needs(`the StorageClass ${metadata?.name}`, [
      ...(MAKES_NFS.test(provisioner) ? toolsOfKubelet({ nfs: { server: '', path: '' }, mountOptions }) : []),
      ...(MAKES_ISCSI.test(provisioner) ? [ofKubelet('iscsiadm')] : []),
      ...(drivers.includes(provisioner) ? toolsOfDriver(provisioner, parameters) : []),
    ]);
  });
  const ofPods = here.flatMap(({ metadata, spec }) =>
    needs(`the pod ${metadata?.namespace}/${metadata?.name}`, [
      ...(spec?.volumes ?? []).flatMap(toolsOfKubelet),
      // Without it this pod exits, before Longhorn has a class or a driver.
      ...(metadata?.labels?.['app'] === 'longhorn-manager' ? [HOST_ISCSI] : []),
    ]),
  );
  return [...ofClasses, ...ofVolumes, ...ofPods];
}

/** The programs that the cluster's own volumes, classes and drivers run on each node where they can be used. */
export function neededTools(storage: Storage): NeededTool[] {
  return storage.nodes.flatMap((node) => neededOn(node, storage));
}
