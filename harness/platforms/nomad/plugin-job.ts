import { imageOf, driverName, type Deployment, type Driver } from '../../sdk/deployment.ts';
import { driverArgs } from '../driver-storage.ts';
import { PLUGIN_TASK } from './objects.ts';
import { dockerTask, type JobSpec } from './job.ts';

export function pluginJobId(prefix: string, driver: Driver): string {
  return `${prefix}-plugin-${driver.id}`;
}

export function isPluginJob(prefix: string, id: string): boolean {
  return id.startsWith(`${prefix}-plugin-`);
}

/** A group for each of the driver's nodes. The first is also the controller, unless another job has that. */
export function pluginJob(deployment: Deployment, driver: Driver, state: string, controller = true): JobSpec {
  const TaskGroups = driver.nodes.map((node, index) => {
    const config = {
      image: imageOf(deployment, driver.program),
      args: driverArgs(driver, { node, endpoint: 'unix:///csi/csi.sock', state }),
      privileged: true,
      // A daemon that remaps users refuses a privileged container without this.
      userns_mode: 'host',
      volumes: [`${state}:${state}`],
    };
    const CSIPluginConfig = {
      ID: driverName(driver),
      Type: controller && index === 0 ? 'monolith' : 'node',
      MountDir: '/csi',
    };
    return {
      node,
      Name: `plugin-${index}`,
      Update: { MaxParallel: 0 },
      Tasks: [{ ...dockerTask(PLUGIN_TASK, config, { logs: true }), CSIPluginConfig }],
    };
  });
  return { Type: 'service', TaskGroups };
}
