import { fixturePath } from '../process/fixture-path.ts';
import { applyBaseline, readBaseline } from '../report/baseline.ts';
import type { Results } from '../report/results.ts';

/**
 * Applies the user's baseline or, with none, ours of stock releases. Ours goes by the exact version that the cluster
 * reported, so it says nothing about a release on which nobody has seen the failure, or about anything of the user's.
 */
export async function acceptance(file: string | undefined): Promise<(results: Results) => Results> {
  const baseline = await readBaseline(file ?? fixturePath('stock-baseline.json'));
  if (file !== undefined) return (results) => applyBaseline(results, baseline);
  return (results) => {
    const { name, distribution, version, origin } = results.target;
    if (origin !== 'stock') return results;
    const stock = baseline.targets.find((section) => section.name === `${distribution}-${version}`);
    return stock ? applyBaseline(results, { ...baseline, targets: [{ ...stock, name }] }) : results;
  };
}
