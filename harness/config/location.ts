import { existsSync } from 'node:fs';

const USUAL_NAMES = ['seatrial.yaml', 'seatrial.yml'];

/** The file that `--config` names, or else the working folder's seatrial.yaml if there is one. */
export function configurationFile(given: string | undefined): string | undefined {
  return given ?? USUAL_NAMES.find((name) => existsSync(name));
}
