import { startCluster } from '../clusters/start.ts';
import { resolveTarget } from '../config/catalogue.ts';
import { howToReach } from './reach.ts';
import { Workbench } from './workbench.ts';

export async function up(written: string): Promise<number> {
  const target = resolveTarget(written);
  await using bench = new Workbench();
  const { terminal, signal } = bench;
  const engine = await bench.engine();
  const cluster = await startCluster(target, { engine, signal, progress: terminal.progress(target.name) });
  signal.throwIfAborted();
  if (cluster.notReady !== undefined) throw new Error(`${target.name} never became ready: ${cluster.notReady}`);
  engine.keep();
  terminal.say(howToReach(target.name, cluster.connection));
  return 0;
}
