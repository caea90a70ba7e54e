/** A request that SELinux refused, from an AVC record. */
export interface Denial {
  permissions: string;
  /** The name of the process, cut at 15 characters. */
  comm: string;
  /** The path or the name of the object, if the record has one. */
  object: string;
  source: string;
  target: string;
  class: string;
  /** In milliseconds, by the node's clock. A record that is quoted elsewhere may have lost it. */
  at: number | undefined;
}

/** The step that stalled or failed. */
export interface FailedStep {
  message: string;
  /** Any text that holds the names and uids of the step's own objects. */
  objects: string;
  startedAt: number;
}

const RECORD =
  /(?:audit\((\d+)[\d.:]*\):\s+)?avc:\s+denied\s+\{([^}]*)\}((?:(?!avc:)[^]){0,2000}?tclass=\w+(?:\s+permissive=\d)?)/g;

/** Those that took effect: in permissive mode SELinux only writes the record. */
export function denialsIn(text: string): Denial[] {
  // Events and structured logs quote a record as a JSON string.
  const plain = text.replaceAll(/\\+"/g, '"').replaceAll(/\\+n/g, '\n');
  return [...plain.matchAll(RECORD)].flatMap(([, seconds, permissions = '', rest = '']) => {
    const field = (name: string): string => {
      const [, quoted, bare] = new RegExp(`\\s${name}=(?:"([^"]*)"|(\\S+))`).exec(rest) ?? [];
      return quoted ?? bare ?? '';
    };
    if (field('permissive') === '1') return [];
    return {
      permissions: permissions.trim(),
      comm: field('comm'),
      object: field('path') || field('name'),
      source: field('scontext'),
      target: field('tcontext'),
      class: field('tclass'),
      at: seconds === undefined ? undefined : Number(seconds) * 1000 + 999,
    };
  });
}

const GENERATED = /st[0-9a-f]{8}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;
const REFUSED = /permission denied|EACCES|not permitted|EPERM/i;

/** Somebody else's denial is never the cause, and a busy node has many. */
export function belongsTo({ message, objects, startedAt }: FailedStep, denial: Denial): boolean {
  const { comm, object, at = startedAt } = denial;
  // Log collectors are refused the logs of every pod.
  if (at < startedAt || object.startsWith('/var/log/')) return false;
  const ids = object.match(GENERATED) ?? [];
  if (ids.length > 0) return ids.some((id) => message.includes(id) || objects.includes(id));
  const words = message.split(/[^\w.-]+/).map((word) => word.replace(/\.$/, ''));
  const namesObject = words.includes(object.split('/').at(-1) || '/');
  const namesProcess = comm !== '' && words.some((word) => word.slice(0, 15) === comm);
  // A sidecar that may not open its driver's socket only keeps trying.
  if (/^(sock_file|unix_stream_socket)$/.test(denial.class) && (namesObject || namesProcess)) return true;
  if (!REFUSED.test(message)) return false;
  return namesObject || comm === 'probe' || (namesProcess && denial.class === 'filesystem');
}

export function describeDenial({ permissions, comm, object, source, target, class: kind }: Denial): string {
  return `SELinux denied ${comm} (${source}) { ${permissions} } on the ${kind}${object && ` ${object}`} (${target})`;
}
