import type { Connection } from '../sdk/connection.ts';
import type { Control } from '../sdk/control.ts';
import type { Change } from '../sdk/fault.ts';
import type { Selection } from '../sdk/selection.ts';
import type { AnyTarget } from '../config/target.ts';
import type { Engine } from '../containers/engine.ts';
import type { LogWriter } from '../process/debug-log.ts';
import type { Progress } from '../process/progress.ts';
import type { CheckResult, Results } from '../report/results.ts';

/** One target, from its start to its stored results. */
export interface TargetRun {
  target: AnyTarget;
  /** What the reports call this run, in place of the target's name. */
  label?: string;
  /** The user did not name it, so having no source for it is no error. */
  optional?: boolean;
  change?: Change;
  faultId?: string;
  /** In place of `change`. */
  control?: Control;
  selection: Selection;
  /** The folders of the user's own checks. */
  suites?: string[];
  keep?: boolean;
  /** Checks at once. Default: all. */
  concurrency?: number;
  /** Playwright reporters, by name or absolute path. */
  reporters?: string[];
}

/** What the command gives all its targets. */
export interface RunContext {
  /** Opened when the first target needs it. */
  engine: () => Promise<Engine>;
  out: string;
  signal: AbortSignal;
  progressOf: (target: string) => Progress;
  debugLogOf: (target: string) => LogWriter;
  onResult: (target: Results['target'], result: CheckResult) => void;
  /** Takes what the reporters printed. */
  onReporterOutput?: (text: string) => void;
  /** For what the exit code must show, and the results cannot: a mistake of the user's, or results that were lost. */
  onTrouble: (error: Error) => void;
  onKept?: (target: string, connection: Connection) => void;
  /** The last change to the results before they are stored: a baseline, required checks. */
  review?: (results: Results) => Results;
}
