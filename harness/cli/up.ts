import { requireStarted } from '../config/choice.ts';
import { whyEngineCannotRun } from '../distributions/registry.ts';
import { choose } from './choose.ts';
import { preflight } from './preflight.ts';
import { howToReach } from './reach.ts';

export async function up(written: string, options: { config?: string }): Promise<number> {
  const targets = (await choose([written], options)).targets.map((target) => requireStarted(target, '`up`'));
  await preflight(targets);
  const { Session } = await import('./session.ts');
  const { startCluster } = await import('../distributions/start.ts');
  await using session = new Session();
  const { terminal, signal } = session;
  await session.prepareFor(targets);
  const engine = await session.engine();
  for (const asked of targets) {
    const target = await session.withSource(asked);
    const obstacle = whyEngineCannotRun(engine.info, target);
    if (obstacle !== undefined) throw new Error(`${target.name} cannot start: ${obstacle}.`);
    const cluster = await startCluster(target, { engine, signal, progress: terminal.progress(target.name) });
    signal.throwIfAborted();
    if (cluster.notReady !== undefined) throw new Error(`${target.name} never became ready: ${cluster.notReady}`);
    engine.keep();
    terminal.reveal(howToReach(target.name, cluster.connection));
  }
  return 0;
}
