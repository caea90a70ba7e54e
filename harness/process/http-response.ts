import { STATUS_CODES, type IncomingHttpHeaders } from 'node:http';

export interface HttpResponse {
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
}

export function isWebPage({ headers, text }: HttpResponse): boolean {
  return (headers['content-type'] ?? '').includes('html') || /^\s*<(!doctype|html)/i.test(text);
}

/** What an answer says, on one line. A web page or a redirect comes from a proxy, and is only named. */
export function plainWords(response: HttpResponse): string {
  const { status, headers, text } = response;
  const title = `${status} ${STATUS_CODES[status] ?? ''}`.trim();
  if (headers.location !== undefined && status >= 300 && status < 400) {
    return `a proxy or a login service redirects to ${headers.location.split('?')[0]} (${title})`;
  }
  if (isWebPage(response)) return `a proxy or a login service answered with a web page (${title})`;
  return text.replaceAll(/\s+/g, ' ').trim().slice(0, 500) || title;
}
