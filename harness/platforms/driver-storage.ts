import { driverName, stateDirectory, type Driver } from '../sdk/deployment.ts';
import type { NodeFiles } from './node-files.ts';
import { driverCallSchema, type DriverCall } from '../sdk/volumes.ts';

/** The flags of a driver's process, on either platform. */
export function driverArgs(driver: Driver, at: { node: string; endpoint: string; state: string }): string[] {
  const name = driverName(driver);
  const own =
    driver.program === 'witness'
      ? [`--name=${name}`, `--node-id=${at.node}`, `--state-dir=${at.state}`, `--attach=${driver.attach}`]
      : [
          `--drivername=${name}`,
          `--nodeid=${at.node}`,
          `--statedir=${at.state}`,
          `--enable-attach=${driver.attach}`,
          // It runs on one node, and workloads are pinned to that node.
          '--enable-topology=false',
        ];
  return [...own, `--endpoint=${at.endpoint}`, ...driver.args];
}

/** Looks into a driver's own storage from the node, so that no mount of the platform's is in the way. */
export class DriverStorage {
  readonly #files: NodeFiles;
  readonly #driver: Driver;
  readonly #state: string;

  constructor(files: NodeFiles, sharedDirectory: string, driver: Driver) {
    this.#files = files;
    this.#driver = driver;
    this.#state = stateDirectory(sharedDirectory, driver);
  }

  read(handle: string, file: string): Promise<string | undefined> {
    return this.#files.read(this.#node, `${this.#volume(handle)}/${file}`);
  }

  async calls(handle: string): Promise<DriverCall[]> {
    // The last line may still be being written.
    const lines = (await this.#whole(`${this.#state}/calls.jsonl`)).split('\n').filter((line) => line.endsWith('}'));
    return lines.filter((line) => line.includes(`"${handle}"`)).map((line) => driverCallSchema.parse(JSON.parse(line)));
  }

  /** The storage and the mounts that are left of a volume. A mount may be known by any of its names. */
  async remains(handle: string, ...names: string[]): Promise<string[]> {
    const remains = (await this.#files.exists(this.#node, this.#volume(handle)))
      ? ["its data in the driver's storage"]
      : [];
    for (const node of this.#driver.nodes) {
      const mounts = await this.#whole('/proc/1/mountinfo', node);
      if ([handle, ...names].some((name) => mounts.includes(name))) remains.push(`a mount on ${node}`);
    }
    return remains;
  }

  #volume(handle: string): string {
    return this.#driver.program === 'witness' ? `${this.#state}/volumes/${handle}` : `${this.#state}/${handle}`;
  }

  get #node(): string {
    return this.#driver.nodes[0] ?? '';
  }

  async #whole(path: string, node = this.#node): Promise<string> {
    const content = await this.#files.read(node, path);
    if (content === undefined) throw new Error(`${node} has no ${path}.`);
    return content;
  }
}
