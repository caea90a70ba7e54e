import type { Connection } from '../sdk/connection.ts';
import { shellWord } from '../run/shell-word.ts';

/** Lines for a shell. */
export function howToReach(name: string, connection: Connection): string {
  const variables =
    connection.platform === 'kubernetes'
      ? { KUBECONFIG: connection.kubeconfig }
      : { NOMAD_ADDR: connection.address, NOMAD_TOKEN: connection.token };
  return [
    `\n${name} is running. \`seatrial clean\` removes it. To reach it:`,
    ...Object.entries(variables).map(([variable, value]) => `  export ${variable}=${shellWord(value)}`),
  ].join('\n');
}
