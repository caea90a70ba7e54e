import { accessModes, type OwnSettings } from '../../sdk/own-storage.ts';
import type { Driver } from '../../sdk/deployment.ts';
import type { Offer } from '../../sdk/volumes.ts';
import { expands } from './expansion.ts';
import { controllersCan, type Client, type CsiVolume, type Plugin } from './objects.ts';

/** What a driver of ours promises beyond what Nomad knows of it. */
export function promisesOf({ mountOptions }: Driver): Promises {
  return { accessModes: [...accessModes], volumeModes: ['Filesystem', 'Block'], mountOptions };
}

type Promises = OwnSettings & Pick<Driver, 'mountOptions'>;

export function offerOf(id: string, plugin: Plugin, promises: Promises, version: string, clients: Client[]): Offer {
  return {
    name: id,
    driver: id,
    accessModes: promises.accessModes ?? ['ReadWriteOnce'],
    block: promises.volumeModes?.includes('Block') ?? false,
    lateBinding: false,
    mountOptions: promises.mountOptions ?? [],
    expansion: controllersCan(plugin, 'SupportsExpand') && expands(version),
    snapshots: controllersCan(plugin, 'SupportsCreateDeleteSnapshot'),
    clone: controllersCan(plugin, 'SupportsClone'),
    nodes: clients.filter(({ ID }) => ID in plugin.Nodes).map(({ Name }) => Name),
  };
}

/** Whether the plugin runs on the client, and has it in one of the volume's topologies. */
export function reaches(plugin: Plugin, { ID }: Client, { Topologies }: CsiVolume): boolean {
  const instance = plugin.Nodes[ID];
  const own = instance?.NodeInfo?.AccessibleTopology?.Segments ?? {};
  const places = Topologies.flatMap((topology) => (topology ? [Object.entries(topology.Segments)] : []));
  const isInOne = places.some((segments) => segments.every(([key, value]) => own[key] === value));
  return instance !== undefined && (places.length === 0 || isInOne);
}
