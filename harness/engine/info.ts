import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import Dockerode from 'dockerode';
import { z } from 'zod';

export type Architecture = 'amd64' | 'arm64';

export function architectureOf(machine: string): Architecture {
  if (['x86_64', 'x64', 'amd64'].includes(machine)) return 'amd64';
  if (['aarch64', 'arm64'].includes(machine)) return 'arm64';
  throw new Error(`seatrial runs clusters on amd64 and arm64, and this is ${machine}.`);
}

const infoSchema = z
  .object({
    ServerVersion: z.string(),
    OperatingSystem: z.string(),
    Architecture: z.string(),
    MemTotal: z.number(),
    NCPU: z.number().default(1),
    CgroupVersion: z.string().default('1'),
    SecurityOptions: z.array(z.string()).nullish(),
  })
  .transform((info) => ({
    description: `${info.ServerVersion} on ${info.OperatingSystem}`,
    machine: info.Architecture,
    memoryBytes: info.MemTotal,
    cores: info.NCPU,
    cgroupVersion: info.CgroupVersion,
    rootless: (info.SecurityOptions ?? []).some((option) => option.includes('rootless')),
  }));
export type EngineInfo = z.infer<typeof infoSchema>;

function connectionTo(host: string): Dockerode.DockerOptions {
  const [, socketPath] = /^(?:unix|npipe):\/\/(.+)$/.exec(host) ?? [];
  if (socketPath !== undefined) return { socketPath, host: undefined };
  const { hostname, port } = new URL(host);
  if (!process.env['DOCKER_TLS_VERIFY']) return { host: hostname, port, protocol: 'http' };
  const directory = process.env['DOCKER_CERT_PATH'] ?? join(homedir(), '.docker');
  const [ca, cert, key] = ['ca', 'cert', 'key'].map((name) => readFileSync(join(directory, `${name}.pem`)));
  return { host: hostname, port, protocol: 'https', ca, cert, key };
}

/** Asks through the API, which testcontainers needs, and in which Docker and Podman answer alike. */
export async function engineInfo(host: string): Promise<EngineInfo> {
  return infoSchema.parse(await new Dockerode({ ...connectionTo(host), timeout: 15_000 }).info());
}
