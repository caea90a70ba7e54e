import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** Written apart from the redaction's own patterns, so that the two do not share a blind spot. */
const PATTERNS = {
  'a private key': /BEGIN [A-Z ]*PRIVATE KEY/,
  'PEM in base64': /LS0tLS1CRUdJTi/,
  'a JSON web token': /eyJ[\w-]{8,}\.eyJ/,
  'a bootstrap token': /\b[a-z\d]{6}\.(?![a-z]{16})[a-z\d]{16}\b/,
  'a Nomad or k3s token': /(?:secret_?id|token)\W{1,6}[\da-f]{8}-[\da-f]{4}-/i,
  'a bearer token': /Bearer [\w-]*\d/,
  'a password in an address': /https?:\/\/[^\s/:"]+:(?!\[redacted])[^\s/@"]+@/,
};

/** For tests: each file under `folder` that holds a token, a key or one of `known`, with what it holds. */
export function leaksUnder(folder: string, known: string[] = []): string[] {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((file) => statSync(join(folder, file)).isFile())
    .flatMap((file) => {
      const text = readFileSync(join(folder, file), 'utf8');
      const kinds = Object.entries(PATTERNS).flatMap(([what, pattern]) => (pattern.test(text) ? [what] : []));
      return [...kinds, ...known.filter((secret) => text.includes(secret))].map((what) => `${file}: ${what}`);
    });
}
