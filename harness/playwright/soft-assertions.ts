import { AsyncLocalStorage } from 'node:async_hooks';
import type { TestInfo, TestInfoError } from '@playwright/test';

const failedOfCheck = new AsyncLocalStorage<string[]>();

/**
 * `expect.soft` throws nothing. It adds to the errors of the Playwright test, which all the checks of that test share.
 * This gives each such error to the check, or the shared observation, in which it arose.
 */
export function attributeSoftFailures({ errors }: TestInfo): void {
  const push = errors.push.bind(errors);
  errors.push = (...added: TestInfoError[]): number => {
    failedOfCheck.getStore()?.push(...added.map(({ message, value }) => message ?? value ?? ''));
    return push(...added);
  };
}

/** Adds to `failed` the message of each soft assertion that fails within `work`. */
export function collectingSoftFailures<T>(failed: string[], work: () => T): T {
  return failedOfCheck.run(failed, work);
}
