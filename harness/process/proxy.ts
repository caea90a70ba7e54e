import { BlockList, isIP } from 'node:net';

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

function isInRange(host: string, range: string): boolean {
  const [, address = '', bits] = /^(.+)\/(\d{1,3})$/.exec(range) ?? [];
  if (!isIP(host) || !isIP(address) || Number(bits) > (isIP(address) === 4 ? 32 : 128)) return false;
  const list = new BlockList();
  list.addSubnet(address, Number(bits), familyOf(address));
  return list.check(host, familyOf(host));
}

function isExempt(host: string, port: string, entry: string): boolean {
  if (entry === '*' || entry === host || isInRange(host, entry)) return true;
  const [, name = '', wanted = port] = /^\[?(.*?)\]?(?::(\d+))?$/.exec(entry) ?? [];
  const domain = name.replace(/^\*?\./, '');
  // With a leading dot, it stands for the subdomains alone.
  return domain !== '' && wanted === port && (host.endsWith(`.${domain}`) || host === name);
}

/**
 * The proxy that kubectl and nomad would use for an address. These are Go's rules, which Node's libraries do not follow:
 * a domain in NO_PROXY covers its subdomains, address ranges count, and the loopback is never proxied.
 */
export function proxyFor(address: string, environment: NodeJS.ProcessEnv = process.env): string | undefined {
  const read = (name: string): string => environment[name] || environment[name.toLowerCase()] || '';
  const { protocol, hostname, port } = new URL(address);
  const secure = protocol === 'https:';
  const proxy = read(secure ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  const host = hostname.replaceAll(/[[\]]/g, '');
  const exempt = ['127.0.0.0/8', '::1', ...read('NO_PROXY').toLowerCase().split(',')];
  if (proxy === '' || host === 'localhost') return undefined;
  if (exempt.some((entry) => isExempt(host, port || (secure ? '443' : '80'), entry.trim()))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}
