import type { CheckInfo } from '../sdk/check.ts';

/** Every check that this one depends on, directly or through others. */
export function prerequisitesOf(id: string, checks: CheckInfo[]): string[] {
  const found = new Set([id]);
  for (const next of found) {
    for (const other of checks.find((check) => check.id === next)?.dependsOn ?? []) found.add(other);
  }
  found.delete(id);
  return [...found];
}
