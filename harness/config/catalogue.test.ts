import { describe, expect, it } from 'vitest';
import { packagedVersion } from '../distributions/release.ts';
import { defaultTargets, officialNodeImage, releases, resolveTarget } from './catalogue.ts';
import { UsageError } from '../process/usage-error.ts';

describe('resolveTarget', () => {
  it.each([
    ['kind', 'kind-1.37', '1.37.0'],
    ['Kind', 'kind-1.37', '1.37.0'],
    ['kind@1.31', 'kind-1.31', '1.31.14'],
    ['kind@v1.34.3', 'kind-1.34.3', '1.34.3'],
    ['kind@1.35.0', 'kind-1.35.0', '1.35.0'],
    ['k3s@v1.32.4-rc1+k3s1', 'k3s-1.32.4-rc1-k3s1', '1.32.4-rc1+k3s1'],
    ['k3s@v1.32.4-k3s1', 'k3s-1.32.4-k3s1', '1.32.4+k3s1'],
    ['nomad@1.11', 'nomad-1.11', '1.11.3'],
    ['nomad@1.10', 'nomad-1.10', '1.10'],
  ])('reads %s', (written, name, version) => {
    expect(resolveTarget(written)).toMatchObject({ written, name, version });
  });

  it.each([
    ['minikube', 'kind, k3s, nomad'],
    ['', 'kind, k3s, nomad'],
    ['kind@', '1.29, 1.30'],
    ['kind@1.34.3/../x', '1.29, 1.30'],
    ['nomad@2', '1.9, 1.11'],
    ['k3s@1.32.4', 'k3s@v1.37.2+k3s1'],
  ])('refuses "%s" and names what exists', (written, hint) => {
    expect(() => resolveTarget(written)).toThrow(UsageError);
    expect(() => resolveTarget(written)).toThrow(hint);
  });
});

it('takes the newest of each distribution by default', () => {
  expect(defaultTargets().map(({ written }) => written)).toEqual(['kind@1.37', 'k3s@1.37', 'nomad@2.1']);
});

it('pins a digest only to the version that it belongs to', () => {
  expect(officialNodeImage(resolveTarget('kind@1.34'))).toMatch(/^kindest\/node:v1\.34\.11@sha256:[0-9a-f]{64}$/);
  expect(officialNodeImage(resolveTarget('kind@1.34.0'))).toBe('kindest/node:v1.34.0');
  expect(officialNodeImage(resolveTarget('k3s@1.34'))).toBe('rancher/k3s:v1.34.12-k3s1');
});

it('assembles another patch release only when none was named', () => {
  expect(packagedVersion(resolveTarget('kind@1.31'), releases)).toBe('1.31.4');
  expect(packagedVersion(resolveTarget('kind@1.31.14'), releases)).toBe('1.31.14');
});
