import { z } from 'zod';
import { policySchema } from './schema.ts';

/** What `policies/policy.schema.json` holds. It describes a file in its usual spelling; `policy apply` is the full check. */
export function policyJsonSchema(): object {
  return z.toJSONSchema(policySchema, { io: 'input', target: 'draft-7' });
}
