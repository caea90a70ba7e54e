import type { Finding, ProgramViews } from '../../../harness/sdk/index.ts';
import type { NeededTool } from './needed-tools.ts';
import { abridged, findingsOf } from './real-nodes.ts';

const PACKAGES: Record<string, string> = {
  'mount.nfs': 'nfs-common or nfs-utils',
  'mount.cifs': 'cifs-utils',
  iscsiadm: 'open-iscsi or iscsi-initiator-utils',
  blkid: 'util-linux',
  zfs: 'zfsutils-linux or zfs',
  'mkfs.ext3': 'e2fsprogs',
  'mkfs.ext4': 'e2fsprogs',
  'mkfs.xfs': 'xfsprogs',
  'mkfs.btrfs': 'btrfs-progs',
};

/** To be looked for beside the tools: what it is decides whether it needs helpers. */
export const MOUNT = 'mount';

export interface ToolVerdict {
  findings: Finding[];
  /** `mount.nfs on worker-1`. */
  found: string[];
  /** Sentences on what is absent and may not be needed, or could not be looked for. */
  doubts: string[];
}

/** Why the tool's absence shows nothing on this node. */
function excuseFor({ name, roots, onlyIf }: NeededTool, views: ProgramViews): string | undefined {
  const seen = roots.flatMap((root) => views[root] ?? []);
  if (seen.length === 0) return `No process ${roots.join(' or ')} was found there, so seatrial could not look`;
  if (name.startsWith('mount.') && seen.some(({ hasMounter }) => hasMounter)) {
    return 'The kubelet has --experimental-mounter-path, and that program may bring it';
  }
  if (name.startsWith('mount.') && seen.some(({ found }) => found[MOUNT]?.endsWith('/busybox'))) {
    return "The node's mount is BusyBox's, which may do without it";
  }
  return onlyIf && `It is needed only ${onlyIf}`;
}

function findingOf(need: NeededTool, users: string[], views: ProgramViews): Finding {
  const { name, node, roots } = need;
  const isKubelets = roots.every((root) => root === 'kubelet');
  const elsewhere = Object.entries(views).find(([, { found }]) => found[name]);
  const source = PACKAGES[name] ?? name;
  return {
    key: `node-tool: ${isKubelets ? 'the kubelet' : 'the host'} lacks ${name}`,
    summary: `${isKubelets ? `The kubelet of ${node}` : `The node ${node}`} has no ${name}.`,
    facts: {
      for: abridged(users),
      searched: [...new Set(roots.flatMap((root) => views[root]?.folders ?? []))].join(':'),
      ...(elsewhere && { seen: `only the process ${elsewhere[0]} finds it, at ${elsewhere[1].found[name]}` }),
    },
    fix:
      elsewhere && isKubelets
        ? `Put it on the kubelet's PATH. A kubelet that runs in a container needs ${source} in its own image.`
        : `Add ${source} to the node's image.`,
  };
}

export function judgeTools(needs: NeededTool[], byNode: Map<string, ProgramViews>): ToolVerdict {
  const viewsOf = ({ node }: NeededTool): ProgramViews => byNode.get(node) ?? {};
  const isThere = (need: NeededTool): boolean => need.roots.some((root) => viewsOf(need)[root]?.found[need.name]);
  const absent = needs.filter((need) => !isThere(need));
  const lacking = absent.filter((need) => excuseFor(need, viewsOf(need)) === undefined);
  const alike = (need: NeededTool): NeededTool[] =>
    lacking.filter(
      ({ node, name, roots }) => node === need.node && name === need.name && roots.join() === need.roots.join(),
    );
  const troubles = lacking
    .filter((need) => alike(need)[0] === need)
    .map((need) => ({
      node: need.node,
      finding: findingOf(need, [...new Set(alike(need).map(({ by }) => by))], viewsOf(need)),
    }));
  const doubts = new Map(
    absent.flatMap((need) => {
      const excuse = excuseFor(need, viewsOf(need));
      const what = `${need.name} was not found on ${need.node}`;
      return excuse === undefined ? [] : [[what, `${what}, for ${need.by}. ${excuse}.`] as const];
    }),
  );
  return {
    findings: findingsOf(troubles),
    found: [...new Set(needs.filter(isThere).map(({ name, node }) => `${name} on ${node}`))],
    doubts: [...doubts.values()],
  };
}
