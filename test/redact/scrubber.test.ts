import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Matcher } from '../../src/redact/matcher.ts';
import { Plaintext, toBytes } from '../../src/redact/plaintext.ts';
import { Scrubber } from '../../src/redact/scrubber.ts';

const SEEDED = { seed: 7, numRuns: 300 };
const TOKEN = 'ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz0123456789_-';
const ODD = [...TOKEN, ...'+/=.:%&?#"\'\\ <>{}[],;$é€😀'];

const stringOf = (characters, minLength, maxLength) =>
  fc.string({ unit: fc.constantFrom(...characters), minLength, maxLength, size: 'max' });
const line = (characters) => fc.tuple(stringOf(TOKEN, 6, 6), stringOf(characters, 2, 60)).map((two) => two.join(''));
const oneLineSecrets = fc.oneof(line(TOKEN), line(ODD));
const secrets = fc.oneof(
  oneLineSecrets,
  fc.array(line(ODD), { minLength: 2, maxLength: 3 }).map((lines) => lines.join('\n')),
);
const cuts = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1, maxLength: 8 });
const coins = fc.array(fc.boolean(), { minLength: 1, maxLength: 13 });

function scrubberFor(secret) {
  const matcher = new Matcher();
  matcher.add(new Plaintext(secret), 'acme');
  return new Scrubber(matcher);
}

function scrub(secret, text, sizes) {
  const scrubber = scrubberFor(secret);
  const bytes = Buffer.from(text);
  const parts = [];
  for (let at = 0, turn = 0; at < bytes.length; turn++) {
    const end = at + sizes[turn % sizes.length];
    parts.push(Buffer.from(scrubber.push(bytes.subarray(at, end))));
    at = end;
  }
  return Buffer.concat([...parts, scrubber.flush()]).toString('latin1');
}

/** Escapes what it must, and whichever other characters the coins pick. */
const escaper = (must, may) => (text, tosses) =>
  [...text].map((character, index) => (tosses[index % tosses.length] ? may : must)(character)).join('');
const percent = escaper(encodeURIComponent, (character) =>
  Buffer.from(character).toString('hex').replace(/../g, '%$&'),
);
const json = escaper(
  (character) => JSON.stringify(character).slice(1, -1),
  (character) =>
    character === '/'
      ? '\\/'
      : character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
);
const NEEDED = [false];

const ENCODINGS = {
  'as it is': (secret) => secret,
  'percent-escaped': percent,
  'in a form': (secret) => new URLSearchParams({ k: secret }).toString().slice(2),
  'JSON-escaped': json,
  'in a URL inside JSON': (secret, tosses) => json(percent(secret, NEEDED), tosses),
  'in JSON inside a URL': (secret, tosses) => percent(json(secret, NEEDED), tosses),
  'in JSON inside JSON': (secret, tosses) => json(json(secret, tosses), NEEDED),
  'in three layers of JSON': (secret) => json(json(json(secret, NEEDED), NEEDED), NEEDED),
  'percent-escaped twice': (secret, tosses) => percent(percent(secret, tosses), NEEDED),
};

test.each(Object.keys(ENCODINGS))(
  'a secret %s becomes asterisks and nothing else changes, however it is cut',
  async (name) => {
    await fc.assert(
      fc.property(secrets, coins, cuts, stringOf('xyz ,"\n', 0, 40), (secret, tosses, sizes, around) => {
        const echo = ENCODINGS[name](secret, tosses);
        const text = `${around}"${echo}"${around}`;
        // The line breaks of a raw value pass when their line has gone out already.
        const flat = (output) => (echo.includes('\n') ? output.replaceAll('\n', '*') : output);
        const expected = flat(`${around}"${'*'.repeat(Buffer.byteLength(echo))}"${around}`);
        expect(flat(scrub(secret, text, sizes))).toBe(expected);
        expect(flat(scrub(secret, text, [1e6]))).toBe(expected);
      }),
      SEEDED,
    );
  },
);

const NOISE = ['word', ' ', '"', '\\n', '\\u2019', '\\u003c', '%20', '%2F', '\\/', 'x'.repeat(30), ' '.repeat(150)];

test.each(Object.keys(ENCODINGS))(
  'a secret %s is found anywhere in a long text that has other escapes',
  async (name) => {
    const noise = fc.array(fc.constantFrom(...NOISE), { maxLength: 60, size: 'max' }).map((words) => words.join(''));
    const oneEscape = fc.nat(299).map((at) => Array.from({ length: 300 }, (_, index) => index === at));
    const anyLength = fc.oneof(oneLineSecrets, stringOf(TOKEN, 200, 300), line([...TOKEN, ...'!@<é€']));
    await fc.assert(
      fc.property(anyLength, fc.oneof(coins, oneEscape), noise, noise, (secret, tosses, before, after) => {
        const echo = ENCODINGS[name](secret, tosses);
        const output = scrub(secret, `${before} ${echo} ${after}`, [1e6]);
        expect(output).toBe(`${before} ${'*'.repeat(Buffer.byteLength(echo))} ${after}`);
      }),
      SEEDED,
    );
  },
);

test.each([
  ['base64', 'base64', (text) => text],
  ['base64url', 'base64url', (text) => text],
  ['base64 inside a URL', 'base64', percent],
  ['base64 inside JSON', 'base64', json],
])('in %s, at any offset, exactly the characters that hold bits of the secret go', async (_, alphabet, wrap) => {
  const filler = stringOf('xyz:', 0, 7);
  await fc.assert(
    fc.property(secrets, filler, filler, coins, cuts, (secret, before, after, tosses, sizes) => {
      const encoded = Buffer.from(before + secret + after).toString(alphabet);
      const from = Math.floor((before.length * 8) / 6);
      const to = Math.ceil(((before.length + Buffer.byteLength(secret)) * 8) / 6);
      const [head, middle, tail] = [encoded.slice(0, from), encoded.slice(from, to), encoded.slice(to)];
      const echo = wrap(middle, tosses);
      const text = ` ${head}${echo}${tail} `;
      const output = scrub(secret, text, sizes);
      expect(output).toBe(scrub(secret, text, [1e6]));
      expect(output).toBe(` ${head}${'*'.repeat(echo.length)}${tail} `);
    }),
    SEEDED,
  );
});

/** A secret in wrapped base64, between two stretches of other bytes, and the span of the characters that hold it. */
const wrapped = (lineBreak, spell = (text) => text) =>
  fc
    .tuple(secrets, stringOf('xyz:?>', 0, 200), stringOf('xyz:?>', 0, 100), fc.constantFrom(60, 64, 76))
    .map(([secret, before, after, width]) => {
      const encoded = Buffer.from(before + secret + after).toString('base64');
      const spelled = [...encoded].map((own, at) => (at > 0 && at % width === 0 ? lineBreak : '') + spell(own));
      const first = Math.floor((before.length * 8) / 6);
      const last = Math.ceil(((before.length + Buffer.byteLength(secret)) * 8) / 6);
      const text = `"${spelled.join('')}${lineBreak}"`;
      const start = 1 + spelled.slice(0, first + 1).join('').length - spell(encoded[first]).length;
      return { secret, text, start, end: 1 + spelled.slice(0, last).join('').length };
    });
const blanked = (text, start, end) => text.slice(0, start) + '*'.repeat(end - start) + text.slice(end);

test.each([
  ['\\n'],
  ['\\r\\n'],
  ['\\\\n'],
  ['\\n', (text) => text.replace('/', '\\/').replace('+', '\\u002B')],
  ['%0D%0A', encodeURIComponent],
])('base64 that is wrapped with the escape %s loses the secret and no more, however it is cut', async (...spelling) => {
  await fc.assert(
    fc.property(wrapped(...spelling), cuts, ({ secret, text, start, end }, sizes) => {
      expect(scrub(secret, text, [1e6])).toBe(blanked(text, start, end));
      expect(scrub(secret, text, sizes)).toBe(blanked(text, start, end));
    }),
    SEEDED,
  );
});

test.each(['\n', '\r\n'])(
  'in base64 that is wrapped with %j, all of a secret goes that has not left',
  async (lineBreak) => {
    await fc.assert(
      fc.property(wrapped(lineBreak), fc.nat(), ({ secret, text, start, end }, place) => {
        expect(scrub(secret, text, [1e6])).toBe(blanked(text, start, end));
        const cut = 1 + (place % text.length);
        const left = text.slice(0, cut).search(/[^\r\n]*$/);
        const output = scrub(secret, text, [cut, 1e6]);
        expect(output.slice(left)).toBe(blanked(text, start, end).slice(left));
        if (cut >= end || left <= start) expect(output).toBe(blanked(text, start, end));
      }),
      SEEDED,
    );
  },
);

test('a full line of base64 is not delayed, and shows nothing of whether a secret starts in it', () => {
  const secret = TOKEN.slice(0, 40);
  const encoded = Buffer.from(`${'x'.repeat(12)}${secret}`).toString('base64');
  const scrubber = scrubberFor(secret);
  expect(String(scrubber.push(Buffer.from(`${encoded.slice(0, 60)}\n`)))).toBe(`${encoded.slice(0, 60)}\n`);
  expect(String(scrubber.push(Buffer.from(`${encoded.slice(60)}\n`)))).toBe(`${'*'.repeat(10)}==\n`);
  expect([...scrubber.echoed]).toEqual(['acme']);
});

test('a long message is scrubbed whole, also where wrapped base64 lies across two turns', async () => {
  const secret = TOKEN.slice(0, 39);
  const lines = Buffer.from(`${'x'.repeat(12)}${secret}`)
    .toString('base64')
    .replace(/.{60}/, '$&\n');
  const text = ' '.repeat(64 * 1024 - 62) + lines;
  const output = await scrubberFor(secret).message(Buffer.from(text));
  expect(String(output)).toBe(blanked(text, text.length - 53, text.length));
});

test('bytes that hold no secret pass unchanged', async () => {
  await fc.assert(
    fc.property(secrets, stringOf([...ODD, '\n', '\0'], 0, 300), cuts, (secret, text, sizes) => {
      expect(scrub(secret, text, sizes)).toBe(toBytes(text));
    }),
    SEEDED,
  );
});

test('a finished line is never held back, even when it ends in the start of the secret', async () => {
  await fc.assert(
    fc.property(secrets, fc.nat(80), (secret, length) => {
      const chunk = Buffer.from(`data: ${secret.slice(0, length)}\n`);
      expect(scrubberFor(secret).push(chunk)).toHaveLength(chunk.length);
    }),
    SEEDED,
  );
});

test('a right guess at the start of a secret is held no differently from a wrong one', async () => {
  const token = stringOf(TOKEN, 40, 40);
  await fc.assert(
    fc.property(token, token, fc.nat(39), (secret, other, length) => {
      const guess = Buffer.from(`you sent ${secret.slice(0, length)}`);
      expect(scrubberFor(secret).push(guess)).toEqual(scrubberFor(other).push(guess));
    }),
    SEEDED,
  );
});

test('an endless run of token characters is held only up to a bound', () => {
  expect(scrubberFor('a-secret-value').push(Buffer.alloc(1e6, 'x')).length).toBeGreaterThan(1e6 - 65_536);
});
