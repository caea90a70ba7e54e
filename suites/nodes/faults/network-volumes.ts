import { permissionTo, type Fixtures } from '../../../harness/sdk/index.ts';
import { request } from './cloud-steps.ts';

const TOOLS = ['mount.nfs', 'iscsiadm'];
const SERVER = 'storage.seatrial.invalid';

/** An NFS and an iSCSI volume. No claim names their class, so nothing mounts them. */
async function addVolumes(fixtures: Fixtures): Promise<void> {
  const sources = {
    documents: { nfs: { server: SERVER, path: '/documents' } },
    database: {
      volumeMode: 'Block',
      iscsi: { targetPortal: SERVER, iqn: 'iqn.2000-01.invalid.seatrial:database', lun: 0 },
    },
  };
  for (const [name, source] of Object.entries(sources)) {
    const spec = {
      ...source,
      capacity: { storage: '1Gi' },
      accessModes: ['ReadWriteOnce'],
      storageClassName: 'network',
    };
    await request(fixtures, { ...permissionTo('create', 'persistentvolumes'), body: { metadata: { name }, spec } });
  }
}

async function onEveryNode({ cluster, nodes }: Fixtures, script: string): Promise<void> {
  await Promise.all(cluster.nodes.map(({ name }) => nodes.run(name, ['sh', '-ec', script, 'sh', ...TOOLS])));
}

export async function addVolumesWithoutTools(fixtures: Fixtures): Promise<void> {
  await onEveryNode(fixtures, 'for tool; do rm -f "/sbin/$tool" "/usr/sbin/$tool" "/bin/$tool" "/usr/bin/$tool"; done');
  await addVolumes(fixtures);
}

/** kind's own image has both. An assembled node gets links to another program, since the check runs none. */
export async function addVolumesWithTools(fixtures: Fixtures): Promise<void> {
  await onEveryNode(fixtures, 'for tool; do [ -e "/sbin/$tool" ] || ln -s /bin/false "/sbin/$tool"; done');
  await addVolumes(fixtures);
}
