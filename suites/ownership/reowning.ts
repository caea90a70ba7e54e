import { ownerAndMode } from '../../harness/sdk/index.ts';
import type { Declaration, Entry, Finding, Listing, Seed, VolumeRequest } from '../../harness/sdk/index.ts';

export const USER = 1000;
export const FS_GROUP = 3000;
const OTHER_GROUP = 2000;

/** One of each kind that the kubelet treats differently. The link points outside the volume, and nowhere. */
export const SEED: Seed = {
  'report.txt': { type: 'file', uid: 1500, gid: OTHER_GROUP, mode: 0o400 },
  tools: { type: 'directory', uid: 1500, gid: OTHER_GROUP, mode: 0o705 },
  'tools/run.sh': { type: 'file', uid: 0, gid: OTHER_GROUP, mode: 0o755 },
  link: { type: 'symlink', uid: 1500, gid: OTHER_GROUP, target: '/nowhere' },
};

const ADDED_BITS: Partial<Record<Entry['type'], number>> = { file: 0o660, directory: 0o2770 };

/** What fsGroup makes of a listing: it sets the group, keeps the owner and only adds bits. */
export function reowned(listing: Listing): Listing {
  return Object.fromEntries(
    Object.entries(listing).map(([path, entry]) => [
      path,
      { ...entry, gid: FS_GROUP, mode: entry.mode | (ADDED_BITS[entry.type] ?? 0) },
    ]),
  );
}

/** The paths at which the two differ, in owner, group or mode. */
export function differences(expected: Listing, seen: Listing): string[] {
  const show = (entry: Entry | undefined): string => (entry ? ownerAndMode(entry) : '');
  return Object.keys(expected).filter((path) => show(expected[path]) !== show(seen[path]));
}

export function show(listing: Listing, paths = Object.keys(listing)): string {
  return paths.map((path) => `${path} ${listing[path] ? ownerAndMode(listing[path]) : 'is missing'}`).join(', ');
}

export interface Subject {
  request: VolumeRequest;
  declared: Declaration;
  readOnly?: boolean;
}

/** `persistent ReadWriteOnce ext4`: the same in every run. */
export function kindOf({ request, readOnly }: Omit<Subject, 'declared'>): string {
  const { lifetime = 'persistent', access = 'ReadWriteOnce', fsType = 'ext4', block } = request;
  const modes = lifetime === 'inline' ? [] : [[access].flat().join('+')];
  const format = block ? 'block' : fsType === 'none' ? 'without fsType' : fsType;
  return [...(readOnly ? ['read-only'] : []), lifetime, ...modes, format].join(' ');
}

const POLICIES = { 'csi-policy-file': 'File', 'csi-policy-none': 'None' };
export const DEFAULT_POLICY = 'ReadWriteOnceWithFSType';

function policyAskedFor({ driver }: VolumeRequest): string {
  return driver === 'csi-policy-file' || driver === 'csi-policy-none' ? POLICIES[driver] : DEFAULT_POLICY;
}

export function missingFsType({ storageClass }: Declaration): Pick<Finding, 'key' | 'fix'> {
  return {
    key: 'class-without-fstype',
    fix: `Set the parameter csi.storage.k8s.io/fstype in the StorageClass ${storageClass}: under the default policy, fsGroup skips a volume that has no fsType.`,
  };
}

/** The cause, where the cluster's own objects differ from what was asked for. */
function misdeclared({ request, declared }: Subject): Pick<Finding, 'key' | 'fix'> | undefined {
  const policy = declared.fsGroupPolicy ?? DEFAULT_POLICY;
  if (policy !== policyAskedFor(request)) {
    return {
      key: `fsgroup-policy: ${policy} in place of ${policyAskedFor(request)}`,
      fix: `Set fsGroupPolicy: ${policyAskedFor(request)} in the CSIDriver ${declared.driver}.`,
    };
  }
  if (policy === DEFAULT_POLICY && request.fsType !== 'none' && declared.storageClass && !declared.fsType) {
    return missingFsType(declared);
  }
  return undefined;
}

/** A volume whose files are not as fsGroup should leave them, with the cause that its declaration gives. */
export function ownershipFinding(subject: Subject, reown: boolean, facts: Record<string, string>): Finding {
  const { declared } = subject;
  const kind = kindOf(subject);
  const volume = `${/^[aeiou]/.test(kind) ? 'an' : 'a'} ${kind} volume`;
  return {
    key: `${reown ? 'fsgroup-not-applied' : 'fsgroup-applied'}: ${policyAskedFor(subject.request)}, ${kind}`,
    summary: reown
      ? `fsGroup ${FS_GROUP} was not applied as it should be to ${volume}.`
      : `fsGroup ${FS_GROUP} changed ${volume} that it should leave alone.`,
    facts: {
      ...facts,
      policy: `fsGroupPolicy ${declared.fsGroupPolicy ?? DEFAULT_POLICY}, of ${declared.driver}`,
      ...(declared.storageClass && { class: `${declared.storageClass}, fsType ${declared.fsType || 'not set'}` }),
    },
    ...misdeclared(subject),
  };
}

/** Compares a volume's files before and after a workload with fsGroup mounted it. */
export function judgeOwnership(subject: Subject, reown: boolean, before: Listing, after: Listing): Finding[] {
  const expected = reown ? reowned(before) : before;
  // A device node may be another one at each mount, with the owner and mode that its maker gave it.
  const isLeftAlone = subject.request.block && !reown && after['.'] !== undefined && after['.'].gid !== FS_GROUP;
  const wrong = isLeftAlone ? [] : differences(expected, after);
  if (wrong.length === 0) return [];
  const facts = { before: show(before, wrong), expected: show(expected, wrong), seen: show(after, wrong) };
  const finding = ownershipFinding(subject, reown, facts);
  // Changed, and wrongly: that is another finding than being left alone.
  const botched = reown && differences(before, after).length > 0;
  return [botched ? { ...finding, key: `fsgroup-applied-wrongly: ${kindOf(subject)}` } : finding];
}
