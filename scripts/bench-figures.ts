import { table } from '../harness/report/markdown.ts';

/** A measurement that may be at most `limit` times its yardstick. */
export interface Ratio {
  what: string;
  value: number;
  against: string;
  yardstick: number;
  unit: 's' | 'GiB';
  limit: number;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

export function isMet({ value, yardstick, limit }: Ratio): boolean {
  return value <= yardstick * limit;
}

export function ratioTable(ratios: Ratio[]): string {
  const rows = ratios.map((ratio) => {
    const { what, value, against, yardstick, unit, limit } = ratio;
    const amount = (number: number): string => `${Number(number.toPrecision(3))} ${unit}`;
    const times = (value / yardstick).toFixed(2);
    return [
      what,
      amount(value),
      `${against}, ${amount(yardstick)}`,
      times,
      `${limit}`,
      isMet(ratio) ? 'met' : 'MISSED',
    ];
  });
  return table(['What', 'Measured', 'Against', 'Ratio', 'Limit', ''], rows).join('\n');
}

/** The resident KiB of a process and its descendants in `ps -o pid,ppid,rss,comm`, without an engine and its containers. */
export function ownMemory(listing: string, root: number): number {
  const processes = listing.split('\n').map((line) => {
    const [pid, parent, kib, command = ''] = line.trim().split(/\s+/);
    return { pid: Number(pid), parent: Number(parent), kib: Number(kib), command };
  });
  const total = (family: typeof processes): number =>
    family
      .filter(({ command }) => !/^(dockerd|containerd)/.test(command))
      .reduce((sum, { pid, kib }) => sum + kib + total(processes.filter(({ parent }) => parent === pid)), 0);
  return total(processes.filter(({ pid }) => pid === root));
}
