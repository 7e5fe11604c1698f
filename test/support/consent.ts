/**
 * A user who signs in and agrees to everything, by filling in each page's first form. Gives the address that the
 * browser is sent to when it leaves the site, without going there.
 */
export async function agreeAt(address, typed = {}) {
  const { origin } = new URL(address);
  const cookies = new Map();
  let [url, body] = [address, undefined];
  while (new URL(url).origin === origin) {
    const headers = { cookie: [...cookies.values()].join('; ') };
    const reply = await fetch(url, { method: body ? 'POST' : 'GET', body, headers, redirect: 'manual' });
    for (const line of reply.headers.getSetCookie()) cookies.set(line.split('=')[0], line.split(';')[0]);
    const page = await reply.text();
    if (reply.status >= 400) throw new Error(`${url} answered ${reply.status}: ${page.slice(-600)}`);
    const location = reply.headers.get('location');
    const next = location ?? /<form[^>]* action="([^"]+)"/.exec(page)?.[1];
    if (!next) return url;
    const hidden = [...page.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g)].map((match) => match.slice(1));
    const fields = { login: 'user', password: 'any', ...typed, ...Object.fromEntries(hidden) };
    [url, body] = [new URL(next, url).href, location ? undefined : new URLSearchParams(fields)];
  }
  return url;
}
