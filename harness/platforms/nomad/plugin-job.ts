import { imageOf, driverName, type Deployment, type Driver } from '../../sdk/deployment.ts';
import { driverArgs } from '../driver-storage.ts';
import { PLUGIN_TASK } from './objects.ts';
import { dockerTask, type Group, type JobSpec } from './job.ts';

/** Nomad fails a plugin that takes over a second to tell its name. With a workload's share of a busy node, it can. */
const PLUGIN_MHZ = 100;

export function pluginJobId(prefix: string, driver: Driver): string {
  return `${prefix}-plugin-${driver.id}`;
}

export function isPluginJob(prefix: string, id: string): boolean {
  return id.startsWith(`${prefix}-plugin-`);
}

/** A group for each of the driver's nodes. The first also has the controller, unless another job has that. */
export function pluginJob(deployment: Deployment, driver: Driver, state: string, controller = true): JobSpec {
  const group = (Name: string, node: string, Type: 'monolith' | 'controller' | 'node'): Group => {
    const config = {
      image: imageOf(deployment, driver.program),
      args: driverArgs(driver, { node, endpoint: 'unix:///csi/csi.sock', state }),
      privileged: Type !== 'controller',
      // Where the daemon remaps users, a task can neither be privileged nor create its socket without this.
      ...(driver.lacksUsernsMode !== Type && { userns_mode: 'host' }),
      volumes: [`${state}:${state}`],
    };
    const CSIPluginConfig = { ID: driverName(driver), Type, MountDir: '/csi' };
    const Tasks = [{ ...dockerTask(PLUGIN_TASK, config, { logs: true, cpu: PLUGIN_MHZ }), CSIPluginConfig }];
    return { node, Name, Update: { MaxParallel: 0 }, Tasks };
  };
  const TaskGroups = driver.nodes.flatMap((node, index) => {
    const name = `plugin-${index}`;
    if (!controller || index > 0) return group(name, node, 'node');
    if (!driver.separateController) return group(name, node, 'monolith');
    return [group(name, node, 'node'), group('controller', node, 'controller')];
  });
  return { Type: 'service', TaskGroups };
}
