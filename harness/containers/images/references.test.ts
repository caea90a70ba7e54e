import { expect, test } from 'vitest';
import { meansAbsent } from './pull-failure.ts';
import { inRegistry, loopbackPort, qualified } from './references.ts';

test.each([
  ['debian:13-slim', 'docker.io/library/debian:13-slim', 'library/debian:13-slim'],
  ['docker.io/golang:1.26', 'docker.io/library/golang:1.26', 'library/golang:1.26'],
  ['kindest/node:v1.34.3@sha256:08', 'docker.io/kindest/node:v1.34.3@sha256:08', 'kindest/node:v1.34.3@sha256:08'],
  ['registry.k8s.io/sig-storage/a:v1', 'registry.k8s.io/sig-storage/a:v1', 'sig-storage/a:v1'],
  ['localhost/seatrial/probe:1', 'localhost/seatrial/probe:1', 'seatrial/probe:1'],
  ['builds:5000/k3s:rc1', 'builds:5000/k3s:rc1', 'k3s:rc1'],
])('%s has a host, and keeps its path in a mirror', (reference, full, path) => {
  expect(qualified(reference)).toBe(full);
  expect(inRegistry('mirror.example.com/team', reference)).toBe(`mirror.example.com/team/${path}`);
});

test.each([
  ['127.0.0.1:5000', 5000],
  ['localhost:5000/seatrial/probe:1', 5000],
  ['localhost/seatrial/probe:1', undefined],
  ['localhost:70000', undefined],
  ['127.0.0.1.example.com:5000', undefined],
  ['mirror.example.com/localhost:5000', undefined],
])('the loopback port of %s is %s', (registry, port) => expect(loopbackPort(registry)).toBe(port));

test.each([
  ['Error response from daemon: manifest for a.example/b:1 not found: manifest unknown: manifest unknown', true],
  ['Error response from daemon: unknown: repository team/b not found', true],
  ['Error response from daemon: failed to resolve reference "a.example/b:1": a.example/b:1: not found', true],
  ['Error: initializing source docker://a.example/b:1: reading manifest 1 in a.example/b: name unknown', true],
  ['Error response from daemon: Head "http://127.0.0.1:5000/v2/b/manifests/1": no basic auth credentials', false],
  ['Error response from daemon: pull access denied for b, repository does not exist or may require login', false],
  ['Error response from daemon: Get "https://a.example/v2/": dial tcp: lookup a.example: no such host', false],
  ['error getting credentials - err: exec: "docker-credential-x": executable file not found in $PATH', false],
])('%s: that the image is absent is %s', (failure, absent) => expect(meansAbsent(failure)).toBe(absent));
