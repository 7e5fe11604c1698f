import { expect, test } from 'vitest';
import { parametersOf } from '../../../src/inject/aws/canonical.ts';
import { readClaim } from '../../../src/inject/aws/claim.ts';
import { parsePlaceholder } from '../../../src/inject/placeholders.ts';
import { OverrideFinder } from '../../../src/policy/form-override.ts';
import { parseHostPattern } from '../../../src/policy/hosts.ts';
import { readMessages } from '../../../src/policy/mcp.ts';
import { parsePolicy } from '../../../src/policy/parse.ts';
import { PathPattern } from '../../../src/policy/path-pattern.ts';
import { readingsOf } from '../../../src/policy/path-readings.ts';
import { withoutTools } from '../../../src/policy/tool-list.ts';
import { Redactor } from '../../../src/redact/redactor.ts';
import { findings } from '../../packages/packages.ts';

const SIZE = 512 * 1024;
const pattern = new PathPattern('/**/a*b/*/c');

/** Each reader, and what to repeat for it: `START…UNIT…END`, or only the unit. */
const READERS = {
  path: [(text) => pattern.touches(readingsOf(`/${text}`) ?? []), ['/', '/a', '/..', ';', '%25', '%…25…2e', '\\.']],
  host: [parseHostPattern, ['a', 'a.', '[…:…', '0']],
  placeholder: [parsePlaceholder, ['a-', 'placeholder-', '${…a…']],
  form: [(text) => new OverrideFinder('multipart/x').finds(text), ['&_', ' ', ';name=', '%5b']],
  JSON: [(text) => new OverrideFinder('application/json').finds(text), ['"_method"… …', '"_method" ', '"\\u005f']],
  'AWS signature': [
    (text) => readClaim({ headers: ['Authorization', text] }, parametersOf(text)),
    ['AWS4-a… …', 'AWS …a…', 'AWS4-HMAC-SHA256 Credential=…/…', '&', 'x-amz-credential=&'],
  ],
  'MCP call': [
    (text) => readMessages(['POST'], new Map(), text),
    ['[', '"…\\"…', '{"method":"…-…"}', '{"method":"tools/call","params":{"name":"… …"}}', '{"a":[…{},…1]}', '{… …}'],
  ],
  'MCP list': [
    (text) => withoutTools(text, () => true),
    ['{"result":{"tools":[…{"name":"abcdefgh"},…1]}}', '[…{"result":{"tools":[{"name":"a"}]}},…1]'],
  ],
  redactor: [
    (text) => new Redactor().mask(text),
    ['eyJ', ' eyJaaaaaaaa', ' sk-', '://a:', '?token', 'bearer ', '-----BEGIN PRIVATE KEY-----', '%41', '\\u0041'],
  ],
  '.env': [(text) => findings({ '.env': text }), ['A="', 'A=… …x', 'A=…${…', 'A_KEY=…a…', '\n', 'A=https://…a:…']],
  'mcp.json': [(text) => findings({ 'mcp.json': text }), ['[', '/*', '{"mcpServers":{"a":{"args":["…-…"]}}}']],
  'SKILL.md': [(text) => findings({ 'SKILL.md': text }), ['---\n', '`', 'curl https://a.test \\\n', '$A_KEY ', ' ']],
  'README.md': [(text) => findings({ 'README.md': text }), ['|-|\n', '# Services\n|Service|Host|\n|-|-|\n…|[|(|\n…']],
  policy: [(text) => parsePolicy(text, 'file'), ['name: "… …"', 'name: …a…']],
};

const cases = Object.entries(READERS).flatMap(([name, [read, shapes]]) => shapes.map((shape) => [name, shape, read]));

// The square of this size is over 10^11, which would not end within the time limit.
test.each(cases)('%s: half a mebibyte of %j takes one pass', { timeout: 30_000 }, async (_, shape, read) => {
  const [start, unit, end] = shape.includes('…') ? shape.split('…') : ['', shape, ''];
  const outcome = async () => {
    await read(start + unit.repeat(SIZE / unit.length) + end);
    return 'read';
  };
  expect(await outcome().catch((error) => error.code ?? error)).toBeOneOf([
    'read',
    'invalid_policy',
    'package_too_large',
  ]);
});
