import type { Site } from '../checks/binding.ts';
import type { NomadConnection } from '../checks/connection.ts';
import { stateDirectory } from '../checks/driver-storage.ts';
import { Api } from './api.ts';
import { Job } from './job.ts';
import { pluginJob, pluginJobId } from './plugin-job.ts';

/** Submits a job for each driver. The checks wait for their health, so that a plugin that fails gets a diagnosis. */
export async function installOnNomad({ connection, deployment }: Site<NomadConnection>): Promise<void> {
  const api = new Api(connection);
  for (const driver of deployment.drivers) {
    const state = stateDirectory(connection.sharedDirectory, driver);
    await new Job(api, pluginJobId(driver)).submit(pluginJob(deployment, driver, state));
  }
}
