export type Severity = 'error' | 'warning';

interface Rule {
  readonly severity: Severity;
  readonly summary: string;
  readonly fix: string;
}

const MOVE = 'Move it into the vault with `standin adopt`. If the file was ever shared, get a new key too.';

export const RULES = {
  'known-format': { severity: 'error', summary: 'A value has the format of a credential.', fix: MOVE },
  'vaulted-value': {
    severity: 'error',
    summary: 'A value from the vault is in a file.',
    fix: 'Write placeholder in its place. If the file was ever shared, run `standin rotate NAME --compromised`.',
  },
  'not-placeholder': {
    severity: 'warning',
    summary: 'A key that names a credential has a value other than placeholder.',
    fix: 'Write exactly placeholder, or rename the key if it holds no credential.',
  },
  'inline-credential': { severity: 'warning', summary: 'A random-looking value is used as a credential.', fix: MOVE },
  'insecure-url': {
    severity: 'error',
    summary: "A remote MCP server's URL is not HTTPS.",
    fix: 'Use https://. Only loopback may be cleartext.',
  },
  unreadable: {
    severity: 'error',
    summary: 'A file could not be checked.',
    fix: 'Correct its syntax, and save it as UTF-8.',
  },
  'old-layout': {
    severity: 'warning',
    summary: "A template has NanoClaw's older layout.",
    fix: 'Move it to the Agent Plugins layout.',
  },
  'foreign-host': {
    severity: 'warning',
    summary: "A known service's key is asked for on another host.",
    fix: 'Give it that key only if you trust that host with it.',
  },
} as const satisfies Record<string, Rule>;

export type RuleId = keyof typeof RULES;

/** What NanoClaw and its registry refuse in an MCP server's `env` and `headers`. */
export const NANOCLAW = {
  valuePrefixes: /^(sk-|ghp_|github_pat_|xox[a-z]-|AKIA|-----BEGIN )/,
  keyParts: /token|secret|passwd|password|api_?key|credential|private_?key|auth/i,
} as const;
