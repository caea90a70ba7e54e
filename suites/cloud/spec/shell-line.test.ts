import { expect, it } from 'vitest';
import { commandsOf } from './shell-line.ts';

it.each<[string, string[][]]>([
  ['exec ccm \\\n  --a=1 \\\n  --b', [['exec', 'ccm', '--a=1', '--b']]],
  [
    'set -e; cd / && ccm "--a=x y" | tee log',
    [
      ['set', '-e'],
      ['cd', '/'],
      ['ccm', '--a=x y'],
      ['tee', 'log'],
    ],
  ],
  ["# don't: ccm --a=1\nccm --a=2#3 # --a=4", [['ccm', '--a=2#3']]],
  [`ccm --a=$A --b="\${A}" --c='$A' --d=\\$A`, [['ccm', '--a=1', '--b=1', '--c=$A', '--d=$A']]],
  ['ccm --a=${NONE:-2} --b=$NONE --c=$(hostname -f)', [['ccm', '--a=2', '--b=$NONE', '--c=$(hostname', '-f)']]],
  ['F="--a --b"\nexport F="$F --c"\nccm $F', [['export'], ['ccm', '--a', '--b', '--c']]],
  ['exec "$0" "$@"', [['exec', 'ccm', '--a=x y', '--b']]],
])('reads %j', (script, commands) => {
  expect(commandsOf(script, ['ccm', '--a=x y', '--b'], new Map([['A', '1']]))).toEqual(commands);
});
