#!/usr/bin/env node
import { CommanderError } from 'commander';
import { UsageError } from '../process/usage-error.ts';
import { messageOf } from '../process/errors.ts';
import { holdSecretVariables } from '../report/secrets.ts';
import { printError } from './print-error.ts';
import { program } from './program.ts';

// A reader that has seen enough, such as `head`, must not keep a run from removing its clusters.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

holdSecretVariables(process.env);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    printError(`seatrial: ${messageOf(error)}`);
    process.exitCode = error instanceof UsageError ? 2 : 3;
  }
}

// A request that was given up on, to a server that never answers, must not keep the process alive.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));
