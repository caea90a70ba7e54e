import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { AuditLog } from './audit-log.ts';

const event = (verb: string): string => JSON.stringify({ verb, requestURI: '/', user: {}, stageTimestamp: '' });

test.each(['{"verb":"ge', 'tail: the file has been replaced', '{"kind":"Event"}', 'null'])(
  'the line %s costs no other line',
  async (odd) => {
    const folder = await mkdtemp(join(tmpdir(), 'seatrial-audit-'));
    onTestFinished(() => rm(folder, { recursive: true }));
    const path = join(folder, 'audit.log');
    await writeFile(path, `${event('get')}\n${odd}\n${event('list')}\n`);

    expect((await new AuditLog(path).entries()).map(({ verb }) => verb)).toEqual(['get', 'list']);
  },
);
