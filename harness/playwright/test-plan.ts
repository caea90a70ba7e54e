import { z } from 'zod';
import { areaOf, type Check } from '../sdk/check.ts';
import { groupBy } from '../process/grouping.ts';

const testSchema = z.object({
  title: z.string(),
  /** The ids of the checks that run while this test does. Each check is in this list of one test. */
  runs: z.array(z.string()),
  /** The ids of the checks that are its steps, and so decide whether it passes. */
  steps: z.array(z.string()),
});
export type PlannedTest = z.infer<typeof testSchema>;

export const testGroupSchema = z.object({
  /** Whether its checks need `upgrade`, and so start on the old release. */
  isEarly: z.boolean(),
  isBuiltIn: z.boolean(),
  tests: z.array(testSchema),
});
/** Tests that may share a worker. */
export type TestGroup = z.infer<typeof testGroupSchema>;

const idsOf = (checks: Check[]): string[] => checks.map(({ id }) => id);
const byArea = (checks: Check[]): [string, Check[]][] => [...groupBy(checks, ({ id }) => areaOf(id))];

function groupsOf(all: Check[], builtIn: Check[], isEarly: boolean): TestGroup[] {
  const last = isEarly ? [] : all.filter(({ afterAll }) => afterAll);
  const checks = all.filter((check) => !last.includes(check));
  const areBuiltIn = (some: Check[]): boolean => some.every((check) => builtIn.includes(check));
  const alone = (title: string, some: Check[]): TestGroup => ({
    isEarly,
    isBuiltIn: areBuiltIn(some),
    tests: [{ title, runs: idsOf(some), steps: idsOf(some) }],
  });
  // There is one upgrade, and every check that needs it must have seen the old release first.
  const together = checks.filter((check) => !check.disruptive && (isEarly || builtIn.includes(check)));
  const others = checks.filter((check) => !together.includes(check));
  // A worker runs one test at a time, and a worker for each suite costs more than 5% of a run. So the built-in suites
  // all run during the first one's test, and the steps of the others show what came of their checks.
  const shared = byArea(together).map(([title, some], index) => ({
    title,
    runs: index === 0 ? idsOf(together) : [],
    steps: idsOf(some),
  }));
  return [
    ...(shared.length > 0 ? [{ isEarly, isBuiltIn: areBuiltIn(together), tests: shared }] : []),
    ...byArea(others.filter(({ disruptive }) => !disruptive)).map(([area, some]) => alone(area, some)),
    ...[
      ...groupBy(
        others.filter(({ disruptive }) => disruptive),
        ({ id, disruption }) => (disruption ? `${areaOf(id)}: ${disruption}` : id),
      ),
    ].map(([title, some]) => alone(title, some)),
    ...last.map((check) => alone(check.id, [check])),
  ];
}

/**
 * The tests in the order in which they run: all checks that need `upgrade`, the built-in suites, the user's, then each
 * disruption, and those that look back. A user's test gets a worker of its own, since what it leaves running may crash later.
 */
export function planTests(checks: Check[], builtIn: Check[]): TestGroup[] {
  const groups: TestGroup[] = [];
  const titles: string[] = [];
  for (const isEarly of [true, false]) {
    const ofRound = checks.filter(({ needs }) => needs.includes('upgrade') === isEarly);
    for (const group of groupsOf(ofRound, builtIn, isEarly)) {
      for (const test of group.tests) {
        // An area may have both built-in checks and the user's, or checks in both rounds. Playwright refuses equal titles.
        const count = titles.filter((title) => title === test.title).length;
        titles.push(test.title);
        if (count > 0) test.title += ` (${count + 1})`;
      }
      const last = groups.at(-1);
      if (last?.isBuiltIn && group.isBuiltIn && last.isEarly === isEarly) last.tests.push(...group.tests);
      else groups.push(group);
    }
  }
  return groups;
}
