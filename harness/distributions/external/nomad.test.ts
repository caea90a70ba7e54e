import { expect, test } from 'vitest';
import { testFolder } from '../../../scripts/test-folder.ts';
import { chooseClients, describeClientsLeftOut } from './nomad-client-choice.ts';
import { endpointOf } from './nomad-environment.ts';

const { path: folder, at, write } = testFolder();
const PEM = '-----BEGIN CERTIFICATE-----\n';
const [pem, notes] = [write('ca.pem', PEM), write('notes.txt', 'none')];
const secure = { url: 'https://nomad.test:4646' };

test("the variables of Nomad's command complete an address, and the file's namespace comes first", () => {
  const environment = {
    NOMAD_TOKEN: 'secret\n',
    NOMAD_NAMESPACE: 'shell',
    NOMAD_REGION: 'west',
    NOMAD_CACERT: '',
    NOMAD_CAPATH: folder,
    NOMAD_TLS_SERVER_NAME: 'server.west.nomad',
  };
  expect(endpointOf({ ...secure, namespace: 'file' }, environment)).toEqual({
    address: secure.url,
    token: 'secret',
    namespace: 'file',
    region: 'west',
    tls: { ca: [PEM], servername: 'server.west.nomad', rejectUnauthorized: true },
  });
  expect(endpointOf(secure, environment).namespace).toBe('shell');
});

test.each([
  ['true', false],
  ['1', false],
  ['false', true],
  ['0', true],
])('with NOMAD_SKIP_VERIFY=%s, verifying is %s', (NOMAD_SKIP_VERIFY, verifies) => {
  expect(endpointOf(secure, { NOMAD_SKIP_VERIFY }).tls.rejectUnauthorized).toBe(verifies);
});

test.each([
  [{ NOMAD_CACERT: at('absent') }, /NOMAD_CACERT cannot be read/],
  [{ NOMAD_CACERT: notes }, /nothing in PEM form/],
  [{ NOMAD_CLIENT_CERT: pem }, /go together/],
  [{ NOMAD_CLIENT_CERT: pem, NOMAD_CLIENT_KEY: pem }, /not a certificate and its key/],
  [{ NOMAD_TOKEN: 'Secret ID = 1234' }, /^NOMAD_TOKEN holds more than a token\D+$/],
  [{ NOMAD_NAMESPACE: '*' }, /one Nomad namespace/],
])('%j is a mistake', (environment, words) => expect(() => endpointOf(secure, environment)).toThrow(words));

function client(Name, fields = {}, Attributes = {}) {
  const plain = { ID: Name, Name, Datacenter: 'eu-1', Status: 'ready', SchedulingEligibility: 'eligible' };
  return { ...plain, Drivers: { docker: { Healthy: true, Attributes } }, ...fields };
}
const anything = { datacenters: [], pluginHosts: [], servers: [] };
const idsOf = ({ chosen }) => chosen.map(({ ID }) => ID);

test('only clients that can run the probe are chosen, and the others are named with the reason', () => {
  const choice = chooseClients(
    [
      client('server'),
      client('twin', { ID: 'old twin', Status: 'down' }),
      client('twin'),
      client('twin', { ID: 'other twin' }),
      client('leaving', { SchedulingEligibility: 'ineligible', Drain: true }),
      client('drained', { SchedulingEligibility: 'ineligible' }),
      client('bare', { Drivers: null }),
      client('windows', {}, { 'driver.docker.os_type': 'windows' }),
      client('far', { Datacenter: 'eu.1' }),
      client('privileged', {}, { 'driver.docker.privileged.enabled': 'true' }),
    ],
    { ...anything, datacenters: ['eu-*'], servers: ['server'] },
  );
  expect(idsOf(choice)).toEqual(['privileged', 'twin', 'server']);
  expect(describeClientsLeftOut(choice.reasons)).toEqual([
    'These nodes are not ready, and were left out: twin.',
    'These nodes are named like another, and were left out: twin.',
    'These nodes are draining, and were left out: leaving.',
    'These nodes are ineligible, and were left out: drained.',
    'These nodes are without a healthy Docker driver, and were left out: bare.',
    'These nodes are not Linux, and were left out: windows.',
    'These nodes are in other datacenters, and were left out: far.',
  ]);
});

test("of many clients ten are chosen, with one for each of the user's plugins", () => {
  const many = Array.from({ length: 30 }, (_, index) => client(`n${index}`));
  const ids = idsOf(chooseClients(many, { ...anything, pluginHosts: [['n28', 'n29'], ['gone']] }));
  expect(ids).toEqual([...many.slice(0, 9).map(({ ID }) => ID), 'n28']);
});
