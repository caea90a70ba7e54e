import { expect, test } from 'vitest';
import { Scope } from '../checks/scope.ts';
import { planDeployment } from '../run/deployment.ts';
import { acl } from './acl.ts';
import { FakeAgent } from './samples/fake-agent.ts';

const TOKEN = { capabilities: ['submit-job'] };
const DENIED = [403, 'Permission denied'];
const PAGE = '<html>Sign in</html>';
const as = (AccessorID) => [200, { AccessorID, Name: AccessorID }];

/** `self` and `submission` answer the caller's two requests. */
async function outcome(caller, self, submission) {
  await using agent = await FakeAgent.start();
  agent.intercept = ({ line }) =>
    ({
      'PUT acl/token': [200, { AccessorID: 'new', SecretID: 'new-secret' }],
      'GET acl/token/self': self,
      'PUT jobs': submission,
    })[line];
  const deployment = planDeployment(new Set(['witness']), { nodes: [{ name: 'worker', role: 'worker' }] }, 'witness');
  const site = agent.site('seatrial-st00000001', { ...deployment, images: { probe: 'probe:1' } });
  return await acl(site, new Scope())
    .attempt(caller, 'mount a host volume')
    .then(
      ({ allowed }) => (allowed ? 'allowed' : 'refused'),
      (thrown) => `${thrown.outcome ?? 'error'}: ${thrown.message}`,
    );
}

test.each([
  [TOKEN, as('new'), undefined, /^allowed$/],
  [TOKEN, as('new'), DENIED, /^refused$/],
  ['anonymous', as('anonymous'), undefined, /^allowed$/],
  ['anonymous', [404, 'ACL token not found'], DENIED, /^refused$/],
  ['anonymous', DENIED, DENIED, /^refused$/],
  [TOKEN, as('admin'), undefined, /^skipped: .* arrives as the token "admin"/],
  ['anonymous', as('admin'), undefined, /^skipped: .* no token arrives as the token "admin"/],
  [TOKEN, as('anonymous'), DENIED, /^skipped: .* arrives without a token/],
  [TOKEN, [404, 'ACL token not found'], DENIED, /^skipped: .* arrives without a token/],
  ['anonymous', [401, PAGE], [401, PAGE], /^skipped: A proxy in front of Nomad refuses/],
  [TOKEN, as('new'), [403, PAGE], /^skipped: A proxy in front of Nomad refused the request to mount/],
  [TOKEN, DENIED, DENIED, /^error: Nomad does not take/],
])('%j, seen as %j and answered %j, ends as %s', async (caller, self, submission, expected) => {
  expect(await outcome(caller, self, submission)).toMatch(expected);
});
