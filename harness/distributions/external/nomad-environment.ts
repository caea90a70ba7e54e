import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { createSecureContext } from 'node:tls';
import type { Endpoint } from '../../platforms/nomad/agent.ts';
import { UsageError } from '../../process/usage-error.ts';
import { messageOf } from '../../process/errors.ts';

type Environment = Record<string, string | undefined>;

function readSmall(file: string): string {
  if (statSync(file).size > 2 ** 20) throw new Error(`${file} is larger than the limit of 1 MiB.`);
  return readFileSync(file, 'utf8');
}

/** The PEM text of the file that a variable names, or of each file in its folder. */
function pemsIn(environment: Environment, variable: string): string[] | undefined {
  const path = environment[variable];
  if (!path) return undefined;
  let pems;
  try {
    const files = statSync(path).isDirectory() ? readdirSync(path).map((name) => join(path, name)) : [path];
    pems = files.filter((file) => statSync(file).isFile()).map(readSmall);
  } catch (error) {
    throw new UsageError(`${variable} cannot be read: ${messageOf(error)}`);
  }
  const found = pems.filter((text) => text.includes('-----BEGIN '));
  if (found.length === 0) throw new UsageError(`${variable} is ${path}, which holds nothing in PEM form.`);
  return found;
}

function tlsOf(environment: Environment): Endpoint['tls'] {
  const ca = pemsIn(environment, 'NOMAD_CACERT') ?? pemsIn(environment, 'NOMAD_CAPATH');
  const [cert] = pemsIn(environment, 'NOMAD_CLIENT_CERT') ?? [];
  const [key] = pemsIn(environment, 'NOMAD_CLIENT_KEY') ?? [];
  if ((cert === undefined) !== (key === undefined)) {
    throw new UsageError('NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY go together, and only one is set.');
  }
  try {
    createSecureContext({ cert, key });
  } catch (error) {
    throw new UsageError(
      `NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY are not a certificate and its key: ${messageOf(error)}`,
    );
  }
  const servername = environment['NOMAD_TLS_SERVER_NAME'];
  const skipsVerifying = /^(1|t|true)$/i.test(environment['NOMAD_SKIP_VERIFY'] ?? '');
  return { ca, cert, key, ...(servername && { servername }), rejectUnauthorized: !skipsVerifying };
}

/** Completes an address from the variables that Nomad's own command reads. An empty one counts as unset. */
export function endpointOf(
  { url, namespace }: { url: string; namespace?: string },
  environment: Environment,
): Endpoint {
  const token = environment['NOMAD_TOKEN']?.trim() ?? '';
  if (!/^[!-~]*$/.test(token))
    throw new UsageError('NOMAD_TOKEN holds more than a token. Set it to the Secret ID alone.');
  const chosen = namespace ?? (environment['NOMAD_NAMESPACE'] || 'default');
  if (!/^[a-zA-Z0-9-]{1,128}$/.test(chosen)) {
    throw new UsageError(`"${chosen}" is not the name of one Nomad namespace. Name one with \`namespace\`.`);
  }
  return {
    address: url,
    token,
    namespace: chosen,
    region: environment['NOMAD_REGION'] || undefined,
    tls: new URL(url).protocol === 'https:' ? tlsOf(environment) : undefined,
  };
}
