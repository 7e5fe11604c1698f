import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Refusal } from '../../../src/errors.ts';
import { canonicalQuery, parametersOf } from '../../../src/inject/aws/canonical.ts';
import { ChunkSigner } from '../../../src/inject/aws/chunks.ts';
import { readClaim } from '../../../src/inject/aws/claim.ts';
import { formFields, jsonFields } from '../../../src/inject/fields.ts';
import { parsePlaceholder, placeholderFor } from '../../../src/inject/placeholders.ts';
import { OverrideFinder } from '../../../src/policy/form-override.ts';
import { formatHost, parseEndpoint, parseHostPattern } from '../../../src/policy/hosts.ts';
import { childrenOf, rootOf } from '../../../src/policy/json-outline.ts';
import { Illegible, readMessages } from '../../../src/policy/mcp.ts';
import { PathPattern, wildcardMatch } from '../../../src/policy/path-pattern.ts';
import { readingsOf } from '../../../src/policy/path-readings.ts';
import { pathSchema } from '../../../src/policy/schema.ts';
import { sha256 } from '../../support/aws.ts';
import { bytesOf, chunkSizes, chunksOf, damaged, holds, JSON_PIECES, parsed, soup, textOf } from './inputs.ts';

const paths = soup([...'//.;\\%abA', '..', '%2e', '%2F', '%5c', '%25', '%61', '%00', '%3b'], 8).map(
  (rest) => `/${rest}`,
);
const patterns = soup([...'//*abA', '**', '%2F', '%61', ';'], 6)
  .map((rest) => `/${rest}`)
  .filter((source) => pathSchema.safeParse(source).success);

test("a path's readings include those of the URL parser and of decoding", () =>
  holds([paths], (path) => {
    const readings = readingsOf(path);
    // With a stray `%`, decoding makes new escapes, which are read in upper case.
    if (!readings || /%(?![\da-f]{2})/i.test(path)) return;
    expect(readings).toContain(unescape(new URL(`https://host.test${path}`).pathname));
    expect(readings).toContain(unescape(path));
  }));

test('wildcards match as the same regular expression does', () =>
  holds([soup('ab*', 6), soup('ab*', 8)], (pattern, text) => {
    expect(wildcardMatch(pattern, text, '*', Object.is)).toBe(RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(text));
  }));

test('what a pattern permits it would also forbid', () =>
  holds([patterns, fc.oneof(paths, patterns)], (source, path) => {
    const [pattern, readings] = [new PathPattern(source), readingsOf(path)];
    expect(!readings || !pattern.covers(readings) || pattern.touches(readings)).toBe(true);
  }));

test('a pattern that contains another covers whatever that one covers', () =>
  holds([patterns, patterns, soup('ab/', 3)], (outer, inner, filling) => {
    const [wide, narrow] = [new PathPattern(outer), new PathPattern(inner)];
    const readings = readingsOf(inner.replaceAll('*', filling));
    expect(!readings || !wide.contains(narrow) || !narrow.covers(readings) || wide.covers(readings)).toBe(true);
  }));

const authorities = damaged(
  fc.constantFrom('API.acme.test.:443', '*.acme.test:*', '[2001:db8::1]:80', '0xc0.0.2.1', 'bücher.test', '192.0.2.1'),
  [...'.:*[]@%-_0\u3002\uff0a\uff0f\u00ad', 'xn--', '::', '0x'],
);

test('a host has one spelling, which reads as itself and is the one that the URL parser finds', () =>
  holds([authorities], (text) => {
    const pattern = parseHostPattern(text);
    expect(pattern && parseHostPattern(formatHost(pattern, null))).toEqual(pattern);
    const endpoint = parseEndpoint(text, 443);
    if (!endpoint) return;
    const { hostname, port } = new URL(`https://${text}`);
    expect(endpoint).toEqual({ host: hostname.replace(/^\[|[\].]$/g, ''), port: Number(port || 443) });
  }));

test('the placeholder that is handed out for a secret names that secret, and a real key names none', () =>
  holds(
    [soup(['a', '-', '.', '_', 'placeholder'], 5), fc.constantFrom('', 'xoxb-', 'sk-ant-', '1:'), soup('ab-_{}$')],
    (rest, prefix, key) => {
      expect(parsePlaceholder(placeholderFor(`p${rest}`, prefix))).toEqual({ kind: 'named', secret: `p${rest}` });
      expect(parsePlaceholder(`${prefix}k${key}`)).toBeUndefined();
    },
  ));

const forms = soup([
  ...'&&==+%a;',
  'token',
  'TOKEN',
  '%74oken',
  '%2',
  '%26',
  '%3D',
  '%C3%A9',
  '_method',
  '%5Fm%65thod',
]);

test('forms and queries are read as URLSearchParams reads them, however they are written', () =>
  holds([forms, chunkSizes], (form, sizes) => {
    const pairs = [...new URLSearchParams(form)];
    const inText = (list) => list.map((pair) => pair.map(textOf));
    expect(inText(parametersOf(form))).toEqual(pairs);
    expect(parametersOf(canonicalQuery(parametersOf(form))).sort()).toEqual(parametersOf(form).sort());
    const fields = formFields(form, new Set(['token'])).map(({ name, value }) => [name, value]);
    const filled = pairs.filter(([name, value]) => name.toLowerCase() === 'token' && value);
    expect(inText(fields).filter(([, value]) => value)).toEqual(filled);
    const finder = new OverrideFinder('application/x-www-form-urlencoded');
    const found = chunksOf(form, sizes).some((chunk) => finder.finds(chunk.toString('latin1')));
    expect(found || !pairs.some(([name, value]) => name === '_method' && value)).toBe(true);
  }));

const documents = damaged(
  fc.oneof(
    fc.json({ maxDepth: 3 }),
    fc.constant('{"a":["token",{"token":"no"}], "token" : "yes","auth":{"token":"b"},"b":{"auth":{"token":"no"}}}'),
  ),
  JSON_PIECES,
);

test('the outline of a damaged JSON text is what JSON.parse finds, or both refuse it', () =>
  holds([documents], (text) => {
    const rebuild = ({ start, end }) => {
      if (!'{['.includes(text[start])) return JSON.parse(text.slice(start, end));
      const children = [...childrenOf(text, start)];
      return text[start] === '['
        ? children.map(rebuild)
        : Object.fromEntries(children.map((child) => [child.key, rebuild(child)]));
    };
    if (parsed(text) === undefined) expect(() => rootOf(text)).toThrow(SyntaxError);
    else expect(rebuild({ start: rootOf(text) })).toEqual(JSON.parse(text));
  }));

test('writing into the fields of a damaged JSON text changes those fields and nothing else', () =>
  holds([documents], (text) => {
    const fields = jsonFields(text, new Set(['token', 'auth.token']));
    const expected = parsed(text);
    expect(fields === undefined).toBe(expected === undefined);
    if (!fields) return;
    const fill = (result, { start, end }) => `${result.slice(0, start)}"key"${result.slice(end)}`;
    const named = (object, name) => Object.keys(object ?? {}).filter((key) => key.toLowerCase() === name);
    for (const object of [expected, ...named(expected, 'auth').map((key) => expected[key])])
      for (const key of named(object, 'token')) if (typeof object[key] === 'string') object[key] = 'key';
    expect(JSON.parse(fields.filter(({ value }) => value !== undefined).reduceRight(fill, text))).toEqual(expected);
  }));

const CALL = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"drop","arguments":{"name":"get"}}}';

test('an MCP body is refused, or calls exactly the tools that a server would find in it', () => {
  const samples = fc.constantFrom(CALL, `[{"jsonrpc":"2.0","method":"ping"},${CALL}]`, CALL.replace('/', '\\/'));
  return holds([damaged(samples, [...JSON_PIECES, '"name":"get",', '"method":"ping",', bytesOf('é')])], (body) => {
    const messages = readMessages(['POST'], new Map(), body);
    if (messages instanceof Illegible) return void expect(messages.message).not.toContain('drop');
    const calls = [JSON.parse(textOf(body))].flat().filter(({ method }) => method === 'tools/call');
    expect(messages.flatMap(({ tool }) => tool ?? [])).toEqual(calls.map(({ params }) => params.name));
  });
});

test('an AWS signature is refused, or has terms that bind it to one host and one scope', () => {
  const scope = 'placeholder/20270101/eu-west-1/s3/aws4_request';
  const header = `AWS4-HMAC-SHA256 Credential=${scope}, SignedHeaders=host;x-amz-date, Signature=00`;
  const query = `X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=${scope}&X-Amz-Date=20270101T000000Z&X-Amz-Expires=60&X-Amz-SignedHeaders=host`;
  const maybe = (sample) => fc.option(damaged(fc.constant(sample), [...'/,;=& ', '%0A']), { nil: undefined, freq: 2 });
  return holds([maybe(header), maybe(query)], (authorization, search) => {
    const headers = authorization === undefined ? [] : ['Authorization', authorization];
    const claim = readClaim({ headers }, parametersOf(search));
    if (!claim?.terms || claim.terms instanceof Refusal) return;
    expect(authorization !== undefined && claim.presigned).toBe(false);
    expect(`${claim.terms.region}/${claim.terms.service}`).toMatch(/^[\w-]*\/[\w.-]+$/);
    expect(claim.terms.signedHeaders).toContain('host');
    expect(claim.terms.expiresAt).not.toBeNaN();
  });
});

test('a damaged aws-chunked body is refused wherever it is cut, or has only its signatures changed', () => {
  const signature = 'a'.repeat(64);
  const head = (size) => `${size};chunk-signature=${signature}\r\n`;
  const chunks = `${head(5)}hello\r\n${head('0A')}0;\r\n\r\nabcd\r\n${head(0)}`;
  const samples = fc.constantFrom(
    `${chunks}\r\n`,
    `${chunks}x-amz-a:b\r\nx-amz-trailer-signature:${signature}\r\n\r\n`,
  );
  const tooLarge = new Refusal(413, 'body_too_large', '', '');
  const room = { reserve: (bytes) => (bytes > 1e6 ? tooLarge : undefined), release() {} };
  function signAgain(pieces, hasTrailers) {
    const signer = new ChunkSigner((...lines) => sha256(lines.join()), 'seed', hasTrailers, room);
    const output = [];
    for (const step of [...pieces.map((piece) => () => signer.write(piece)), () => signer.end()]) {
      const parts = step();
      if (parts instanceof Refusal) return undefined;
      output.push(...parts);
    }
    return Buffer.concat(output).toString('latin1');
  }
  return holds([damaged(samples, ['\r\n', '\n', 'ffffffff', '0']), chunkSizes], (body, sizes) => {
    const signed = signAgain(chunksOf(body, sizes), body.includes('x-amz'));
    expect(signed).toBe(signAgain(chunksOf(body, [body.length]), body.includes('x-amz')));
    const unsigned = (text) => text.replace(/(?<=signature[=:] ?)[\da-f]{64}/g, '');
    if (signed !== undefined) expect(unsigned(signed)).toBe(unsigned(body));
  });
});
