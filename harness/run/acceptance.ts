import semver from 'semver';
import { applyBaseline, readBaseline } from '../report/baseline.ts';
import { FORMAT, type Results } from '../report/results.ts';
import { stockFailures } from './stock-baseline.ts';

/** It says nothing about anything of the user's, and a release that no longer fails is no departure from it. */
function acceptStockFailures(results: Results): Results {
  const { name, distribution, version, origin } = results.target;
  const release = semver.coerce(version)?.version ?? '';
  const knownFailures = stockFailures
    .filter((one) => origin === 'stock' && one.distribution === distribution && semver.satisfies(release, one.versions))
    .map(({ check, finding, does, evidence }) => ({
      check,
      finding,
      reason: `Stock ${distribution} ${does}, and no setting changes that. ${evidence} From seatrial's baseline of stock releases; --baseline replaces it.`,
    }));
  if (knownFailures.length === 0) return results;
  const accepted = applyBaseline(results, { format: FORMAT, targets: [{ name, knownFailures, passed: [] }] });
  return accepted.baseline ? { ...accepted, baseline: { covered: true, departures: [] } } : accepted;
}

/** Applies the user's baseline or, with none, ours of stock releases. */
export async function acceptance(file: string | undefined): Promise<(results: Results) => Results> {
  if (file === undefined) return acceptStockFailures;
  const baseline = await readBaseline(file);
  return (results) => applyBaseline(results, baseline);
}
