import { stripVTControlCharacters } from 'node:util';
import type { Finding } from '../sdk/finding.ts';
import type { Results } from './results.ts';

export const REDACTED = '[redacted]';

/** Secrets that are known by their look. None takes a quote with it, so JSON stays JSON. */
const SHAPES = [
  // A private key: whole, without its end, and without its start, as in the last lines of a log.
  /-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[^"]{0,12000}?-----END [A-Z ]*PRIVATE KEY-----|(?:[\w+/=\s]|\\+[nr]){0,12000})/g,
  /^[\w+/=]{1,76}(?=(?:\r?\n[\w+/=]{1,76}){0,100}\r?\n-----END [A-Z ]*PRIVATE KEY)/gm,
  // "-----BEGIN " and a JSON web token in base64, as in a kubeconfig or a Secret.
  /(?:LS0tLS1CRUdJTi|ZXlK[\w+/]{60})[\w+/=]*/g,
  // JSON in base64: a web token, or a registry's credentials. The "n" is that of a line end in a JSON string.
  /eyJ(?<![a-mo-zA-Z]eyJ)[\w+/=-]{12,}(?:\.[\w-]+){0,2}/g,
  // A k3s join token, and a bootstrap token but for its public id.
  /K10[0-9a-f]{64}::[\w.:-]+/g,
  /\.[a-z0-9]{16}(?![\w-]|\.\w)(?<=(?:^|[^\w.-]|\\n)[a-z0-9]{6}.{17})/g,
  // What the credential plugins of EKS, GKE and OpenShift hand out.
  /(?:k8s-aws-v1\.|ya29\.|sha256~)[\w.-]{20,}/g,
];

/** How the name of a secret ends. A bare `secret` is left out: in Kubernetes it is followed by an object's name. */
const NAME = String.raw`(?:token|passw(?:or)?d|secret[-_]?id|(?:_|client-?|token-|credential-)secret|(?:secret|access|api)[-_]?key|key-data|encrypt)`;
const WORD = String.raw`[^\s"'\\]`;
/** Within quotes, which are escaped where the text is itself a JSON string. */
const QUOTED = String.raw`(?![\s,:}\]])[^"'\\\n]+`;

/** Prose such as "failed to fetch token: forbidden" is none. */
const YAML_LINE = String.raw`(${NAME}(?<=^[ \t-]{0,80}[\w.-]{1,60}): +)(${WORD}{4,})(?=[ \t]*(?:$|#))`;

/** Secrets that are known by what stands before them, which is each pattern's first group. */
const LABELLED = [
  String.raw`((?:${NAME}|"auth)": ?")((?:[^"\\\n]|\\.){1,12000})`,
  String.raw`((?:${NAME}|"auth)\\*["']?(?: ?= ?|: ?)\\*["'])(${QUOTED})`,
  // An environment variable of a pod, and a flag and its value in a list.
  String.raw`(${NAME}\\*",\s*\\*"value\\*": ?\\*")(${QUOTED})`,
  String.raw`(${NAME}(?<=--[\w-]{1,60})\\*",\s*\\*")(?!-)(${QUOTED})`,
  String.raw`(${NAME}(?: = |=))(${WORD}+)`,
  String.raw`(${NAME}(?<=--[\w-]{1,60}) '?)(?!-)(${WORD}{8,})`,
  YAML_LINE,
  // A Nomad token's accessor is no secret, but whoever is to pass a log on cannot tell the two apart.
  String.raw`(acl/token/)([\da-f-]{36})`,
  // A header.
  String.raw`(X-[a-z]{1,20}-Token: |Authorization: Basic )(${WORD}+)`,
  String.raw`(Bearer )(?=[a-z-]*[^a-z\s"'\\,.-]|[\w.-]{20})([\w.:+/=~-]{12,})`,
  // The password in an address, or a token in the user's place. An image's digest is no host.
  String.raw`(://[^\s:/@"\\]*:|://(?=[\w-]{16,}@))([^\s/"\\]+)(?=@(?!sha256:))`,
].map((source) => new RegExp(source, 'gim'));

const SECRET_VARIABLE = /(?:TOKEN|PASSWORD|SECRET|SECRET_ID|(?:SECRET|ACCESS|API|PRIVATE)_KEY)$/;

/** For the whole process, like the terminal that they must not reach. */
const held = new Set<string>();

/** From now on `redact` removes this value. A short one would take parts of the diagnosis with it, and is let be. */
export function holdSecret(value: string): void {
  const secret = value.trim();
  if (secret.length < 8) return;
  const bytes = Buffer.from(secret);
  const encoded = [bytes.toString('base64'), encodeURIComponent(bytes.toString()), JSON.stringify(secret).slice(1, -1)];
  for (const form of [secret, ...encoded]) held.add(form);
}

/** For another process that has to redact. */
export function heldSecrets(): string[] {
  return [...held];
}

/** A sample password such as "openstack" is also a part of names that a diagnosis needs. */
function holdUnlessAWord(label: string, value: string): void {
  if (/token/i.test(label) || !/^[a-z]{1,11}$/.test(value)) holdSecret(value);
}

/** Holds what the user's settings label as secret: a cluster may repeat it without the label. */
export function holdSecretsIn(text: string): void {
  for (const [, label = '', value = ''] of LABELLED.flatMap((pattern) => [...text.matchAll(pattern)])) {
    holdUnlessAWord(label, value);
  }
}

/** Hooks, credential plugins and the user's checks inherit the environment, and may print it. */
export function holdSecretVariables(environment: Record<string, string | undefined>): void {
  for (const [name, value = ''] of Object.entries(environment))
    if (SECRET_VARIABLE.test(name)) holdUnlessAWord(name, value);
}

/** Removes the tokens and keys that are held, and any of a known shape or with a telling label. */
export function redact(text: string): string {
  return redactBy(LABELLED, text);
}

function redactBy(labelled: RegExp[], text: string): string {
  // A colour may stand between a label and its value. The longest go first, since one secret may hold another.
  let rest = stripVTControlCharacters(text);
  for (const pattern of [...SHAPES, ...[...held].toSorted((a, b) => b.length - a.length)]) {
    rest = rest.replaceAll(pattern, REDACTED);
  }
  for (const pattern of labelled) {
    rest = rest.replaceAll(pattern, (whole, label: string, value: string) =>
      /^(true|false|null)\b/.test(value) || value.startsWith(REDACTED) ? whole : label + REDACTED,
    );
  }
  return rest;
}

function redactFinding({ key, summary, facts, fix }: Finding): Finding {
  return {
    // A key such as `bootstrap-token: expired` looks like YAML, and must stay apart from others for a baseline.
    key: redactBy(
      LABELLED.filter(({ source }) => source !== YAML_LINE),
      key,
    ),
    summary: redact(summary),
    facts: facts && Object.fromEntries(Object.entries(facts).map(([label, fact]) => [label, redact(fact)])),
    fix: fix && redact(fix),
  };
}

/** Redacts all free text. Names and ids stay, since baselines and folders go by them. */
export function withoutSecrets(results: Results): Results {
  const { target, notRun, leftovers, checks } = results;
  return {
    ...results,
    target: { ...target, label: target.label && redact(target.label), settings: target.settings?.map(redact) },
    notRun: notRun && redact(notRun),
    leftovers: leftovers?.map(({ object, reason }) => ({ object: redact(object), reason: redact(reason) })),
    checks: checks.map((check) => ({
      ...check,
      message: redact(check.message),
      findings: check.findings?.map(redactFinding),
      parts: check.parts?.map((part) => ({ ...part, message: redact(part.message) })),
      advice: check.advice?.map(redact),
    })),
  };
}
