import { hostname } from 'node:os';

/** Tells a person where a run on an external cluster was started. Whether it still lives is for its lease to say. */
export function thisProcess(): string {
  return `${hostname()}/${process.pid}`;
}
