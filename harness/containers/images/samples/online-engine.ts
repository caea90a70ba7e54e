// For tests: the private engine in the part of a user's, on a machine whose way out leads to a made-up Docker Hub.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Engine } from '../../engine.ts';
import { openReversePortForward } from '../../private-engine/reverse-port-forward.ts';
import { recordedRuns } from '../../runs.ts';
import { HOSTS, type DockerHub } from './docker-hub.ts';

/** For so long, a Go program keeps what it has read of /etc/hosts. */
const HOSTS_CACHE_MS = 5000;

/** Returns the variables with which the command takes that engine for the user's, and reaches the hub itself. */
export async function connectToHub(engine: Engine, hub: DockerHub): Promise<Record<string, string>> {
  const { ca, proxy, accept } = await hub.serve();
  const keeper = (await recordedRuns()).find(({ name }) => name === engine.runName)?.privateEngine?.keeper?.pid ?? 0;
  const etc = `/proc/${Number(await readFile(`/proc/${keeper}/task/${keeper}/children`, 'utf8'))}/root/etc`;
  await writeFile(`${etc}/hosts`, `127.0.0.1 localhost ${HOSTS.join(' ')}\n`);
  await sleep(HOSTS_CACHE_MS);
  await mkdir(`${etc}/ssl/certs`, { recursive: true });
  const authority = `${engine.workDirectory}/hub.crt`;
  for (const file of [`${etc}/ssl/certs/ca-certificates.crt`, authority]) await writeFile(file, ca);
  (await openReversePortForward(keeper, 443)).removeAllListeners('connection').on('connection', accept);
  const { host, env } = engine.address;
  const proxies = { HTTPS_PROXY: proxy, https_proxy: '', NO_PROXY: '', no_proxy: '' };
  return { ...env, ...proxies, DOCKER_HOST: host, NODE_EXTRA_CA_CERTS: authority, SEATRIAL_OFFLINE: '' };
}
