import * as z from 'zod';
import { formatHost, parseHostPattern } from './hosts.ts';
import { climbs, readingsOf } from './path-readings.ts';
import { RATE_LIMIT } from './rate-limit.ts';

export const nameSchema = z
  .string()
  .regex(/^[A-Za-z\d][\w.-]{0,63}$/, 'a name is 1 to 64 letters, digits, dots, dashes or underscores');

/** Stored in its canonical spelling. */
export const hostSchema = z.string().transform((text, context) => {
  const pattern = parseHostPattern(text);
  if (pattern) return formatHost(pattern, null);
  context.addIssue(
    `"${text}" is not a host; write api.acme.com, api.acme.com:8443 or *.acme.com, with no scheme or path`,
  );
  return z.NEVER;
});

export const pathSchema = z
  .string()
  .max(1024)
  .regex(/^\/[^\s?#]*$/, 'a path pattern starts with / and has no spaces, query or fragment')
  .refine((path) => !/\/\/|\/\.\.?(\/|$)/.test(path), 'a path pattern has no empty or dot segments')
  // A pattern stands for all its readings, so `/v1/%2e%2e/*` would be every path.
  .refine((path) => {
    const readings = readingsOf(path);
    return readings !== undefined && !climbs(readings);
  }, 'a path pattern has no escaped dot segments or nested escapes');

const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS', 'TRACE', 'QUERY', 'SEARCH', 'PURGE'];
const WEBDAV_METHODS = ['PROPFIND', 'PROPPATCH', 'MKCOL', 'MKCALENDAR', 'COPY', 'MOVE', 'LOCK', 'UNLOCK', 'REPORT'];

/** Only known methods, because a deny rule with a misspelt one would deny nothing. */
export const methodSchema = z
  .string()
  .toUpperCase()
  .refine((method) => METHODS.includes(method) || WEBDAV_METHODS.includes(method), {
    error: (issue) => `"${issue.input}" is not an HTTP method`,
  })
  .meta({ enum: [...METHODS, ...WEBDAV_METHODS] });

const choice = <const Words extends readonly [string, ...string[]]>(words: Words) =>
  z
    .string()
    .toLowerCase()
    .meta({ enum: [...words] })
    .pipe(z.enum(words));

const LIMIT_FORM = 'a limit is N/second, N/minute, N/hour or N/day, such as 60/minute';

const limitSchema = z
  .string(LIMIT_FORM)
  .toLowerCase()
  .overwrite((text) => text.replace(/ ?\/ ?/, '/'))
  .regex(RATE_LIMIT, LIMIT_FORM);

const toolSchema = z.string().trim().min(1).max(256);

export const ruleSchema = z
  .strictObject({
    name: z.string().min(1).max(128).optional().describe('Shown in refusals and audit records.'),
    host: hostSchema.describe('api.acme.com, "*.acme.com" or "*", with :PORT, :* or no port.'),
    methods: z.array(methodSchema).min(1).optional(),
    path: pathSchema.optional().describe('* matches within a segment, ** across segments, and a last * all the rest.'),
    tools: z
      .array(toolSchema)
      .min(1)
      .max(1000)
      .optional()
      .describe('MCP tools, by name. * matches any run of characters.'),
    action: choice(['allow', 'deny', 'approve', 'tunnel']),
    limit: limitSchema.optional().describe('For each agent, such as 60/minute. It allows a burst of that many.'),
    private: z.boolean().optional().describe('The host may be a private or loopback address.'),
  })
  .refine((rule) => !(rule.private && /^\*(:|$)/.test(rule.host)), {
    path: ['private'],
    error: 'private addresses are allowed host by host, not for "*"',
  })
  .refine((rule) => rule.action !== 'tunnel' || !(rule.methods || rule.path || rule.tools), {
    path: ['action'],
    error: 'a tunnel is not decrypted, so its rule cannot name methods or a path, nor tools',
  })
  .refine((rule) => rule.action !== 'deny' || rule.limit === undefined, {
    path: ['limit'],
    error: 'a deny lets nothing through to count; use "action: allow" with the limit',
  });

export const MAX_RULES = 10_000;

export const policySchema = z.strictObject({
  name: nameSchema,
  description: z.string().max(1024).optional(),
  default: choice(['allow', 'deny'])
    .default('deny')
    .describe("For a host that no rule and none of the agent's secrets names."),
  rules: z
    .array(ruleSchema)
    .max(MAX_RULES)
    .nullish()
    .describe('Tried in order. The first match wins.')
    .transform((rules) => rules ?? []),
});

export type Rule = z.infer<typeof ruleSchema>;
export type Policy = z.infer<typeof policySchema>;
