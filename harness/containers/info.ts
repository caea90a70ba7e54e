import { existsSync } from 'node:fs';
import { availableParallelism, totalmem } from 'node:os';
import Dockerode from 'dockerode';
import { z } from 'zod';
import { limitMs } from '../process/timeouts.ts';
import { hasCode } from '../process/errors.ts';
import { connectionTo, ifAbsent } from './api.ts';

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
    DockerRootDir: z.string().optional(),
    RegistryConfig: z.object({ Mirrors: z.array(z.string()).nullish() }).nullish(),
    SecurityOptions: z.array(z.string()).nullish(),
  })
  .transform((info) => ({
    description: `${info.ServerVersion} on ${info.OperatingSystem}`,
    machine: info.Architecture,
    memoryBytes: info.MemTotal,
    cores: info.NCPU,
    cgroupVersion: info.CgroupVersion,
    dataDirectory: info.DockerRootDir,
    /** Of Docker Hub. */
    mirrors: info.RegistryConfig?.Mirrors ?? [],
    rootless: (info.SecurityOptions ?? []).some((option) => option.includes('rootless')),
  }));
export type EngineInfo = z.infer<typeof infoSchema>;

/** False where the engine runs in a virtual machine. */
export function hasOurKernel({ description }: EngineInfo): boolean {
  return process.platform === 'linux' && !description.includes('Docker Desktop');
}

/** For the questions that are polled, and would fill the debug log. */
function apiOf(host: string): Dockerode {
  return new Dockerode({ ...connectionTo(host), timeout: limitMs('engineRequest') });
}

export async function engineInfo(host: string): Promise<EngineInfo> {
  return infoSchema.parse(await apiOf(host).info());
}

/** What the private engine would report. */
export function infoOfThisMachine(): EngineInfo {
  return infoSchema.parse({
    ServerVersion: 'Docker',
    OperatingSystem: 'this machine',
    Architecture: process.arch,
    MemTotal: totalmem(),
    NCPU: availableParallelism(),
    CgroupVersion: existsSync('/sys/fs/cgroup/cgroup.controllers') ? '2' : '1',
  });
}

/** Podman may serve Docker's socket, so only the engine itself can tell. */
export async function isPodman(host: string): Promise<boolean> {
  const { Components } = await apiOf(host).version();
  return Components?.some(({ Name }) => /podman/i.test(Name)) ?? false;
}

/** Whether anything still listens at the engine's address. Throws if that gives no answer. */
export async function isListening(host: string): Promise<boolean> {
  try {
    await apiOf(host).ping();
    return true;
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ECONNREFUSED')) return false;
    throw error;
  }
}

/** Not dockerode's own type: this file's declarations reach users, who have no types for it. */
export interface ContainerState {
  Running: boolean;
  Paused: boolean;
  StartedAt: string;
  ExitCode: number;
  OOMKilled: boolean;
}

/** Undefined if there is no such container. */
export async function containerState(host: string, name: string): Promise<ContainerState | undefined> {
  return (await apiOf(host).getContainer(name).inspect().catch(ifAbsent))?.State;
}
