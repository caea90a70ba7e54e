import { expect, test } from 'vitest';
import { testFolder } from '../../../../scripts/test-folder.ts';
import { AuditLog } from './audit-log.ts';

const event = (verb: string): string => JSON.stringify({ verb, requestURI: '/', user: {}, stageTimestamp: '' });

test.each(['{"verb":"ge', 'tail: the file has been replaced', '{"kind":"Event"}', 'null'])(
  'the line %s costs no other line',
  async (odd) => {
    const path = testFolder().write('audit.log', `${event('get')}\n${odd}\n${event('list')}\n`);

    expect((await new AuditLog(path).entries()).map(({ verb }) => verb)).toEqual(['get', 'list']);
  },
);
