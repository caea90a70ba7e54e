const SECRETS = [
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(-----END [A-Z ]*PRIVATE KEY-----|$)/g,
  // The same in base64, as in a kubeconfig: "-----BEGIN " encoded.
  /LS0tLS1CRUdJTi[A-Za-z0-9+/=]+/g,
  // JSON web tokens, k3s join tokens and bootstrap tokens.
  /eyJ[\w-]+\.[\w-]+\.[\w-]+/g,
  /K10[0-9a-f]{64}::[\w.:-]+/g,
  /(?<![\w.-])[a-z0-9]{6}\.[a-z0-9]{16}(?![\w-]|\.\w)/g,
  /(?<=Bearer )[\w.+/=-]{16,}/g,
  /(?<="(?:SecretID|token|token-secret|password)": ?")(?:[^"\\]|\\.)+/g,
];

/** Removes tokens and keys from text that is about to be stored: the ones we hold, and any of a known shape. */
export function redact(text: string, known: string[]): string {
  const patterns = [...known.filter((secret) => secret !== ''), ...SECRETS];
  return patterns.reduce<string>((rest, pattern) => rest.replaceAll(pattern, '[redacted]'), text);
}
