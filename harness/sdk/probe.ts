import { gunzipSync } from 'node:zlib';
import { z } from 'zod';

const entrySchema = z.object({
  type: z.enum(['file', 'directory', 'symlink', 'block', 'other']),
  uid: z.number(),
  gid: z.number(),
  mode: z.number(),
});
export type Entry = z.infer<typeof entrySchema>;
/** By path below the listed one, which is itself `.`. */
export type Listing = Record<string, Entry>;
export type Seed = Record<string, Partial<Entry> & { type: Entry['type']; target?: string; content?: string }>;

/** A path begins with the name of a mount: `data/report.txt`. */
export type Step =
  | { op: 'write'; path: string; content: string }
  | { op: 'read'; path: string; length?: number }
  | { op: 'list' | 'remove' | 'stat'; path: string }
  | { op: 'seed'; path: string; entries: Seed }
  | { op: 'chown'; path: string; uid: number; gid: number };

const viewSchema = z.object({
  folders: z.array(z.string()),
  /** The file that each name leads to. One that leads to no executable is left out. */
  found: z.record(z.string(), z.string()),
  /** The kubelet hands NFS and CIFS mounts to a program with a root of its own. */
  hasMounter: z.boolean().optional(),
});
const viewsSchema = z.partialRecord(z.enum(['init', 'kubelet', 'containerd', 'iscsid']), viewSchema);
/** The programs that each of a node's processes finds in its own root. One that does not run there is left out. */
export type ProgramViews = z.infer<typeof viewsSchema>;

const resultSchema = z.object({
  error: z.string().optional(),
  content: z.string().optional(),
  /** Of an HTTP answer. */
  status: z.number().optional(),
  entries: z.record(z.string(), entrySchema).optional(),
  /** Of `stat`: the size of a block device, or the total size of the file system. */
  bytes: z.number().optional(),
  /** Of `stat` on a file system: the options of its mount and superblock. With `ro` in either, there is no `rw`. */
  mountOptions: z.array(z.string()).optional(),
  views: viewsSchema.optional(),
});
export type StepResult = z.infer<typeof resultSchema>;

const reportSchema = z.object({
  uid: z.number(),
  gid: z.number(),
  groups: z.array(z.number()),
  uidMap: z.string(),
  results: z.array(resultSchema),
});

/** What the probe saw inside a workload. */
export interface Report extends Omit<z.infer<typeof reportSchema>, 'results'> {
  /** The node that it ran on. */
  node: string;
  /** The result of the step of that name. */
  result(step: string): StepResult;
}

export const MOUNT_ROOT = '/volumes';

/** What a probe leaves in place of its report when it is stopped before it was let go on. */
export const STOPPED = 'stopped';

/** The probe's last argument. */
export function encodeSteps(steps: Record<string, Step>): string {
  return JSON.stringify(Object.values(steps).map((step) => ({ ...step, path: `${MOUNT_ROOT}/${step.path}` })));
}

function unpack(encoded: string): z.infer<typeof reportSchema> {
  return reportSchema.parse(JSON.parse(gunzipSync(Buffer.from(encoded, 'base64')).toString()));
}

export function decodeResults(encoded: string): StepResult[] {
  return unpack(encoded).results;
}

export function decodeReport(encoded: string, steps: Record<string, Step>, node: string): Report {
  const { results, ...identity } = unpack(encoded);
  const names = Object.keys(steps);
  return {
    ...identity,
    node,
    result(step) {
      const result = results[names.indexOf(step)];
      if (!result) throw new Error(`The probe reported no step "${step}".`);
      return result;
    },
  };
}

/** `0:3000 2775`. */
export function ownerAndMode({ uid, gid, mode }: Omit<Entry, 'type'>): string {
  return `${uid}:${gid} ${mode.toString(8).padStart(3, '0')}`;
}

/** The result of a step that only arranges or observes: when it failed, there is nothing to judge. */
export function succeeded(report: Report, step: string): StepResult {
  const result = report.result(step);
  if (result.error !== undefined) throw new Error(`The probe's step "${step}" failed: ${result.error}.`);
  return result;
}

const HOST_ERRORS = ['ENOSPC', 'EDQUOT', 'ENOMEM', 'EMFILE', 'ENFILE'];

/** A step's error, if it had one. A lack of disk, memory or open files is the host's trouble, and no verdict. */
export function errorOf({ error }: Pick<StepResult, 'error'>): string | undefined {
  if (error === undefined || !HOST_ERRORS.includes(error)) return error;
  throw new Error(`A limit of the host got in the way: a workload got ${error}.`);
}

/** `errorOf` a step that writes. */
export function writeError(report: Report, step: string): string | undefined {
  return errorOf(report.result(step));
}

/** One entry of a `list` step. A directory that may not be entered is listed all the same, with an error. */
export function entryOf(report: Report, step: string, path = '.'): Entry {
  const { entries, error = 'no error' } = report.result(step);
  const entry = entries?.[path];
  if (!entry) throw new Error(`The probe's step "${step}" did not list "${path}": ${error}.`);
  return entry;
}
