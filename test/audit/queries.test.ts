import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatId } from '../../src/audit/record.ts';
import { newKey, tempFolder } from '../support/fixtures.ts';
import { operatorOf } from '../support/standin.ts';
import { DAY, FORWARDED, findings, REFUSED, record, use } from './trail.ts';

const MINUTE = 60_000;
const iso = (time) => new Date(time).toISOString();
const oneOf = fc.constantFrom;
const newHome = () => ({ STANDIN_HOME: tempFolder() });

test('every filter and range gives what reading all the records would, also after the clock has stepped back', async () => {
  const start = Math.floor(Date.now() / MINUTE) * MINUTE - 1.5 * DAY;
  const minute = fc.integer({ min: 0, max: 2000 }).map((count) => start + count * MINUTE);
  const fields = {
    agent: oneOf('ann', 'bob'),
    host: oneOf('a.test', 'b.test'),
    port: fc.oneof(oneOf(443, 8443), fc.integer({ min: 1, max: 300 })),
    secret: oneOf('one', 'two'),
    version: oneOf(1, 2),
    outcome: oneOf('forwarded', 'refused'),
  };
  const calls = await fc.sample(fc.record({ ...fields, at: minute }), { seed: 1, numRuns: 600 });
  await record(newHome(), async (call, audit) => {
    for (const made of calls) {
      const result = made.outcome === 'refused' ? REFUSED : FORWARDED;
      made.id = formatId(call({ ...made, uses: use(made.secret, made.version) }, result));
    }
    const filters = fc.record({ ...fields, since: minute, until: minute }, { requiredKeys: [] });
    for (const { since = 0, until = start + 2 * DAY, ...filter } of await fc.sample(filters, {
      seed: 2,
      numRuns: 150,
    })) {
      if (!filter.secret) delete filter.version;
      const matching = (wanted) =>
        calls.filter(
          (made) =>
            made.at >= since &&
            made.at < until &&
            Object.entries(wanted).every(([key, value]) => value === undefined || made[key] === value) &&
            !(wanted.secret && made.outcome === 'refused'),
        );
      const ids = [];
      for (let before, more = true; more;) {
        const page = await audit.list({ ...filter, since, until, before, limit: 40 });
        ids.push(...page.map(({ id }) => id));
        more = page.length === 40;
        before = Number.parseInt(ids.at(-1)?.slice(4), 36);
      }
      expect(ids.reverse()).toEqual(matching(filter).map(({ id }) => id));

      const { agent, secret } = filter;
      const summary = await audit.ask((store) => store.summary({ agent, secret, since, until, top: 10 }));
      const { length } = matching({ agent, secret });
      for (const rows of [[summary], summary.agents, summary.hosts, summary.series])
        expect(rows.reduce((sum, { total }) => sum + total, 0)).toBe(length);
    }
  });
});

test('a summary points out echoes, leaked keys and hosts that are newly refused', async () => {
  const env = newHome();
  await record(env, (call) => {
    call({ host: 'known.test', at: Date.now() - 3 * DAY }, REFUSED);
    for (const host of ['known.test', 'new.test']) call({ host }, REFUSED);
    call({ uses: use('acme') }, { ...FORWARDED, echoed: ['acme', 'removed'] });
    call({ leaked: ['other'] });
    call({ kind: 'summary', host: undefined, count: 40 }, REFUSED);
  });
  const { admin } = operatorOf(env);
  await admin('secret.connect', { name: 'acme', value: newKey(), hosts: ['a.test'] });
  expect(await admin('audit.summary')).toMatchObject({
    outcomes: { forwarded: 2, refused: 42 },
    secrets: [{ secret: 'acme', total: 1 }],
    attention: {
      echoed: [{ secret: 'acme', agent: 'bot', host: 'a.test' }],
      leaked: [{ secret: 'other', agent: 'bot' }],
      newlyRefused: [{ host: 'new.test', code: 'host_not_allowed' }],
    },
  });
  expect((await admin('audit.list', { flag: 'leaked' })).records).toHaveLength(1);
});

test('an agent that names hosts without end gets a bounded summary, across restarts, and hides no other host', async () => {
  const env = newHome();
  const at = Date.now() - MINUTE;
  for (const round of [0, 1]) {
    await record(env, (call) => {
      for (let index = 0; index < 500; index++) call({ at, host: `h${round}-${index}.test`, port: index + 1 }, REFUSED);
      call({ at, host: `real${round}.test` });
    });
  }
  const { admin } = operatorOf(env);
  const { hosts, total } = await admin('audit.summary', { top: 1000 });
  expect([total, hosts.length, hosts[0]]).toMatchObject([1002, 203, { host: '*', total: 800 }]);
  expect((await admin('audit.list', { host: 'h1-499.test:500' })).records).toHaveLength(1);
  expect(await findings(env)).toEqual([]);
});

test.each([{ version: 1 }, { since: iso(2 * DAY), until: iso(DAY) }, { kind: 'other' }])('%j is refused', (filter) =>
  expect(operatorOf(newHome()).admin('audit.list', filter)).rejects.toMatchObject({ code: 'invalid_input' }),
);
