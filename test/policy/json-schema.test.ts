import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { policySchema } from '../../src/policy/schema.ts';

const FILE = new URL('../../policies/policy.schema.json', import.meta.url);

/** It describes a file in its usual spelling; `policy apply` is the full check. */
const policyJsonSchema = () => z.toJSONSchema(policySchema, { io: 'input', target: 'draft-7' });

test('the JSON Schema is current (to write it again, set UPDATE_SCHEMA=1 and then format it)', () => {
  if (process.env.UPDATE_SCHEMA) writeFileSync(FILE, JSON.stringify(policyJsonSchema(), null, 2));
  const published = JSON.parse(readFileSync(FILE, 'utf8'));
  expect(published).toEqual(policyJsonSchema());
  expect(JSON.stringify(published)).toContain('"enum":["allow","deny","approve","tunnel"]');
});
