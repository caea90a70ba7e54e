import { expect, test } from 'vitest';
import { requireData } from './data.ts';

test("a file that is gone is lost data, and a read that meets a host's limit is not", () => {
  expect(() => requireData({ error: 'ENOENT' }, 'there')).toThrow('Data was lost');
  expect(() => requireData({ error: 'ENOMEM' }, 'there')).toThrow('A limit of the host');
});
