import { expect, test } from 'vitest';
import { nodeRecords, withDenials } from './selinux-evidence.ts';

const STARTED = 1_800_000_000_000;
const POD = '6cb50de4-15c8-4c87-931e-101a17d18ea5';
const CONTEXTS = 'scontext=system_u:system_r:container_t:s0:c1,c2 tcontext=system_u:object_r:unlabeled_t:s0';
const record = (what, { at = 1_800_000_005, mode = ' permissive=0', kind = 'dir' } = {}) =>
  `type=AVC msg=audit(${at}.049:6886): avc:  denied  ${what} dev="vdb" ino=2 ${CONTEXTS} tclass=${kind}${mode}`;
const ofVolume = (options, pod = POD) =>
  record(`{ write add_name } for  pid=9 comm="app" path="/var/lib/kubelet/pods/${pod}/volumes"`, options);
const ofMount = record('{ mount } for  pid=7 comm="mount" name="/"', { kind: 'filesystem' });

const failure = (summary) => ({ outcome: 'failed', message: summary, findings: [{ key: 'the key', summary }] });
const diagnose = (observed, log, file = 'kubelet-one.log') =>
  withDenials(
    observed,
    [
      ['objects.json', JSON.stringify([{ metadata: { uid: POD } }])],
      [file, log],
    ],
    STARTED,
  );
const named = (summary, log) => diagnose(failure(summary), log).findings[0].facts?.selinux;

test("names a denial on the step's own object once, and keeps the outcome and the key", () => {
  const words = `SELinux denied app (system_u:system_r:container_t:s0:c1,c2) { write add_name } on the dir /var/lib/kubelet/pods/${POD}/volumes (system_u:object_r:unlabeled_t:s0), in kubelet-one.log`;
  expect(diagnose(failure('The pod never ran.'), `${ofVolume()}\n${ofVolume()}`)).toEqual({
    outcome: 'failed',
    message: `The pod never ran.\nselinux   ${words}`,
    findings: [{ key: 'the key', summary: 'The pod never ran.', facts: { selinux: words } }],
  });
});

test('a wait that named no cause stays an error, and gains the denial', () => {
  expect(diagnose({ outcome: 'error', message: 'Waited 240 s.' }, ofVolume())).toEqual({
    outcome: 'error',
    message: expect.stringMatching(/^Waited 240 s\.\nSELinux denied app /),
  });
});

test.each([
  [
    "the kernel's log",
    'mount failed: permission denied',
    `[ 6656.43] ${ofMount.replace('type=AVC msg=', 'audit: type=1400 ')}`,
    'mount',
  ],
  [
    'an event, as JSON',
    'mount failed: permission denied',
    JSON.stringify({ message: `failed:\n${ofMount}\n` }),
    'mount',
  ],
  ['a kernel that does not say its mode', 'Late.', ofVolume({ mode: '' }), 'app'],
  ["a workload's write", 'The write got EACCES.', record('{ write } for  pid=3 comm="probe" name="/"'), 'probe'],
  [
    "a sidecar's socket",
    'The container csi-node-driver-registrar keeps exiting.',
    record('{ connectto } for  pid=3 comm="csi-node-driver" path="/csi/csi.sock"', { kind: 'unix_stream_socket' }),
    'csi-node-driver',
  ],
])('reads %s', (_, summary, log, comm) => {
  expect(named(summary, log)).toContain(`SELinux denied ${comm} (`);
});

test.each([
  ['one that was only logged', 'Late.', ofVolume({ mode: ' permissive=1' })],
  ['one from before the check', 'Late.', ofVolume({ at: 1_799_999_000 })],
  ["another pod's", 'permission denied', ofVolume({}, '00000000-15c8-4c87-931e-101a17d18ea5')],
  ["a log collector's", 'Late.', record(`{ read } for  pid=3 comm="fluent-bit" path="/var/log/pods/a_b_${POD}"`)],
  ['a mount, where nothing was refused', 'The mount timed out.', ofMount],
  ["another program's", 'permission denied', record('{ read } for  pid=3 comm="chronyd" name="drift"')],
  ['a grant', 'Late.', ofVolume().replace('denied', 'granted')],
])('leaves out %s', (_, summary, log) => {
  expect(named(summary, log)).toBeUndefined();
});

test("reads the records of the nodes that answer, and of no cluster that is not seatrial's to use", async () => {
  const exec = async (node) =>
    node === 'dead' ? Promise.reject(new Error('frozen')) : { stdout: node === 'one' ? ofMount : '' };
  const of = (capabilities) =>
    nodeRecords({
      cluster: { capabilities, nodes: ['one', 'two', 'dead'].map((name) => ({ name })) },
      nodes: { exec },
    });

  expect(await of({ exec: true, disposable: true })).toEqual([['selinux-one.log', ofMount]]);
  expect(await of({ exec: true, disposable: false })).toEqual([]);
});
