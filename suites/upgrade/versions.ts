import { Failure, skip, table, type Check, type CheckInfo, type Fixtures } from '../../harness/sdk/index.ts';

export type Upgrade = Fixtures['upgrade'];
export type Versions = Awaited<ReturnType<Upgrade>>;

export interface Row<Seen> extends CheckInfo {
  judge(seen: Seen): string;
}

/** Something that is set up on the old release and looked at again on the new one, and the promises about it. */
export interface Crossing<Seen> {
  /** Calls `upgrade` between its two halves. */
  observe(fixtures: Fixtures, upgrade: Upgrade): Promise<Seen>;
  rows: Row<Seen>[];
}

/** There is one upgrade. It waits until every crossing has done its first half, or has given up. */
class Gate {
  readonly #awaited: Set<Crossing<unknown>>;
  readonly #open: Promise<void>;
  #letThrough = (): void => {};

  constructor(crossings: Crossing<unknown>[]) {
    this.#awaited = new Set(crossings);
    this.#open = new Promise((resolve) => (this.#letThrough = resolve));
  }

  arrive(crossing: Crossing<unknown>): Promise<void> {
    this.#awaited.delete(crossing);
    if (this.#awaited.size === 0) this.#letThrough();
    return this.#open;
  }
}

async function cross<Seen>(crossing: Crossing<Seen>, fixtures: Fixtures, gate: Gate): Promise<Seen> {
  let crossed = false;
  try {
    return await crossing.observe(fixtures, async () => {
      crossed = true;
      await gate.arrive(crossing);
      const { from, to } = await fixtures.upgrade();
      if (from === to) throw new Error(`Nothing was upgraded: the cluster reports ${to}, as it did before.`);
      return { from, to };
    });
  } catch (error) {
    if (crossed || !(error instanceof Failure)) throw error;
    return skip(`It did not work on the old release, so the upgrade cannot break it: ${error.message}`);
  } finally {
    void gate.arrive(crossing);
  }
}

export function acrossOneUpgrade(crossings: Crossing<unknown>[]): Check[] {
  const gate = ({ selected }: Fixtures): Promise<Gate> =>
    Promise.resolve(new Gate(crossings.filter(({ rows }) => rows.some(({ id }) => selected(id)))));
  return crossings.flatMap((crossing) =>
    table(
      crossing.rows,
      async (fixtures) => cross(crossing, fixtures, await fixtures.once(gate)),
      (row, seen) => row.judge(seen),
    ),
  );
}

export function step({ from, to }: Versions): string {
  return `the upgrade from ${from} to ${to}`;
}
