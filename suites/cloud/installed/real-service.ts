import { accountIdentity, accountIn, notYet, requestText, unsupported } from '../../../harness/sdk/index.ts';
import type { Diagnosis, Finding, Fixtures, NotYet, ObjectOf } from '../../../harness/sdk/index.ts';
import { cloudFindings, parseRefusal } from '../diagnosis/refusals.ts';
import { addressesOf } from '../fixtures/service.ts';
import { installedRequirements } from './requirements.ts';
import { denialFindings, deniedAmong, leaseDenials } from './reviews.ts';
import { syncsIn, type Syncs } from './service-events.ts';
import type { Survey } from './survey.ts';

const SERVICE = { apiVersion: 'v1', kind: 'Service' } as const;
const POLLING = { limit: 'loadBalancer', intervalMs: 1000 } as const;
/** No Service is served without these, and no event tells of their refusal. */
const SILENT = ['list services', 'list nodes'];

/** A Service that the cluster's own controller gives a real load balancer. It selects no pod, so it exposes nothing. */
export class RealService {
  static async create(fixtures: Fixtures, survey: Survey, port: number): Promise<RealService> {
    const { kube, deployment, uniqueName, defer, attach, waitFor } = fixtures;
    const service = new RealService(fixtures, survey, uniqueName());
    const { name } = service;
    attach('service.json', () => service.#read());
    attach('service-events.json', () => service.#events());
    // It runs after the deletion. A cluster that is removed sooner would leave the balancer in the cloud.
    defer(() =>
      waitFor(`the Service ${name} to go, whose load balancer may still exist`, () => service.#isGone(), {
        ...POLLING,
        limit: 'cleanUp',
      }),
    );
    await kube.apply({
      ...SERVICE,
      metadata: { name, annotations: deployment.installedCloudController?.annotations },
      spec: { type: 'LoadBalancer', ports: [{ port }] },
    });
    return service;
  }

  readonly name: string;
  readonly #fixtures: Fixtures;
  readonly #survey: Survey;

  private constructor(fixtures: Fixtures, survey: Survey, name: string) {
    this.#fixtures = fixtures;
    this.#survey = survey;
    this.name = name;
  }

  /** Waits until it has an address. */
  addressed(): Promise<{ addresses: string[]; finalizers: string[] }> {
    const diagnose = async (waitedMs: number): Promise<Diagnosis[]> => {
      if (waitedMs >= this.#fixtures.timeouts.loadBalancerNotice && (await this.#isIgnored())) {
        unsupported('No cloud controller was found, and nothing reacted to a Service of type LoadBalancer.');
      }
      return this.#diagnose('The Service never got an address', waitedMs);
    };
    return this.#fixtures.waitFor(
      `the address of the Service ${this.name}`,
      async () => {
        const service = await this.#read();
        const [addresses, finalizers] = [addressesOf(service), service?.metadata?.finalizers ?? []];
        return addresses.length > 0 ? { addresses, finalizers } : notYet('a pending Service');
      },
      { ...POLLING, diagnose },
    );
  }

  /** Returns whether the balancer was seen to follow. Only a controller that records its syncs shows that. */
  async changePort(port: number): Promise<boolean> {
    const { kube, waitFor } = this.#fixtures;
    const before = await this.#settled();
    await kube.patch({ ...SERVICE, metadata: { name: this.name }, spec: { ports: [{ port }] } });
    if (before.succeeded === 0 || !(await this.#canRepeatEvents())) return false;
    return waitFor(
      `the load balancer of the Service ${this.name} to follow its port`,
      async () => {
        const { begun, succeeded } = await this.#syncs();
        if (begun === before.begun) return notYet('no new sync');
        if (succeeded === before.succeeded) return notYet('no new sync that succeeded');
        return addressesOf(await this.#read()).length > 0 || notYet('a Service that has lost its address');
      },
      { ...POLLING, diagnose: (waitedMs) => this.#diagnose('The load balancer never followed its port', waitedMs) },
    );
  }

  /** Deletes it, and waits until its controller has released it. */
  async delete(): Promise<void> {
    const { kube, waitFor } = this.#fixtures;
    await kube.delete({ ...SERVICE, name: this.name });
    await waitFor(`the Service ${this.name} to go`, () => this.#isGone(), {
      ...POLLING,
      diagnose: (waitedMs) => this.#diagnose('The Service was never removed', waitedMs),
    });
  }

  /** A provider's own annotation brings a second sync, which must not pass for that of the next change. */
  #settled(): Promise<Syncs> {
    const { waitFor, timeouts } = this.#fixtures;
    const start = Date.now();
    let last: Syncs | undefined;
    const look = async (): Promise<Syncs | NotYet> => {
      const [before, now] = [last, (last = await this.#syncs())];
      if (now.begun === 0) return Date.now() - start >= timeouts.settling ? now : notYet('no event');
      const isSettled = now.isIdle && now.succeeded > 0 && before?.isIdle && before.begun === now.begun;
      return isSettled ? now : notYet('a sync under way');
    };
    return waitFor(`the syncs of the Service ${this.name} to end`, look, POLLING);
  }

  /** Otherwise only the first sync is ever recorded. */
  async #canRepeatEvents(): Promise<boolean> {
    const { controllers, existing } = this.#survey;
    const repeats = controllers
      .map((controller) => installedRequirements(controller, existing))
      .flatMap(({ certain, possible }) => [...certain, ...possible])
      .filter(({ permission }) => requestText(permission) === 'patch events');
    return (await deniedAmong(this.#fixtures.kube, repeats)).length === 0;
  }

  #read(): Promise<ObjectOf<'Service'> | undefined> {
    return this.#fixtures.kube.get({ ...SERVICE, name: this.name });
  }

  #events(): Promise<ObjectOf<'Event'>[]> {
    const { kube } = this.#fixtures;
    const fields = `involvedObject.name=${this.name}`;
    return kube.list({ apiVersion: 'v1', kind: 'Event', namespace: kube.namespace, fields });
  }

  async #syncs(): Promise<Syncs> {
    return syncsIn(await this.#events());
  }

  async #isGone(): Promise<true | NotYet> {
    const service = await this.#read();
    return !service || notYet(`the finalizers ${service.metadata?.finalizers?.join(', ')}`);
  }

  async #isIgnored(): Promise<boolean> {
    if (this.#survey.controllers.length > 0) return false;
    const [service, events] = await Promise.all([this.#read(), this.#events()]);
    return events.length === 0 && !service?.metadata?.finalizers?.length;
  }

  /** An event outlasts its cause, so a review must agree with it. */
  async #standingRefusals({ refused }: Syncs, effect: string): Promise<Finding[]> {
    const standing = refused.map(async ({ user, verb, apiGroup, resource, subresource, namespace, message }) => {
      const account = accountIn(user);
      const who = account
        ? accountIdentity(account.namespace, account.name)
        : { user, groups: ['system:authenticated'] };
      const { allowed } = await this.#fixtures.kube.accessReview(who, {
        verb,
        apiGroup,
        resource,
        subresource,
        namespace,
      });
      return allowed ? [] : [parseRefusal(message)];
    });
    return cloudFindings((await Promise.all(standing)).flat(), [], effect);
  }

  /** Why the controller never gets to the Service. With several, which of them serves it is not known. */
  async #whyNothingHappens(effect: string): Promise<Finding[]> {
    const { kube } = this.#fixtures;
    const { controllers, existing } = this.#survey;
    const [controller, another] = controllers;
    if (!controller?.conduct?.certainLoops.includes('service') || another) return [];
    const { certain } = installedRequirements(controller, existing);
    const silent = certain.filter(({ permission }) => SILENT.includes(requestText(permission)));
    return [
      ...(await leaseDenials(kube, controller, existing, effect)),
      ...denialFindings(controller, await deniedAmong(kube, silent), effect),
    ];
  }

  async #diagnose(effect: string, waitedMs: number): Promise<Diagnosis[]> {
    const syncs = await this.#syncs();
    const isUnheard = syncs.begun === 0 && waitedMs >= this.#fixtures.timeouts.settling;
    const causes = isUnheard ? await this.#whyNothingHappens(effect) : await this.#standingRefusals(syncs, effect);
    if (causes.length > 0) return causes.map((finding) => ({ finding, certain: true }));
    if (syncs.warning === undefined) return [];
    // A cloud's error may be a quota, a rate limit or an annotation that the Service lacks.
    const finding = { key: 'load balancer: warning', summary: `The Service's last warning is ${syncs.warning}` };
    return [{ finding, certain: false, unproven: true }];
  }
}
