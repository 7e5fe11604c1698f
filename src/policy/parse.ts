import { type ErrorCode, isNode, isScalar, LineCounter, parseDocument, visit } from 'yaml';
import { invalid, messageOf, type StandinError } from '../errors.ts';
import { type Policy, policySchema } from './schema.ts';

const MAX_POLICY_CHARACTERS = 2 * 1024 * 1024;

/** Where the parser's own message speaks to a programmer. */
const PLAINER_WORDS: Partial<Record<ErrorCode, string>> = {
  BAD_ALIAS: 'put * in quotes',
  MULTIPLE_DOCS: 'a file holds one policy, and a second starts here',
};

/** Reads a policy in YAML or JSON. An error names the file, the line and the cause. */
export function parsePolicy(text: string, file: string): Policy {
  // YAML ends a line at a lone CR too, which the parser does not.
  const source = text.replace(/\r(?!\n)/g, '\n');
  const lineCounter = new LineCounter();
  const fault = (offset: number, cause: string): StandinError =>
    invalid(
      'invalid_policy',
      `${file}:${Math.max(1, lineCounter.linePos(offset).line)}: ${cause}`,
      'Correct the file and apply it again. The policy in force has not changed.',
    );
  if (source.length > MAX_POLICY_CHARACTERS) throw fault(0, 'a policy file is at most 2 MiB');

  const document = parseDocument(source, { lineCounter, prettyErrors: false, uniqueKeys: false, logLevel: 'error' });
  const [syntaxError] = document.errors;
  if (syntaxError && source.includes(':\u00a0'))
    throw fault(source.indexOf(':\u00a0'), 'the space after a colon is a no-break space; type it again');
  if (syntaxError) throw fault(syntaxError.pos[0], PLAINER_WORDS[syntaxError.code] ?? syntaxError.message);
  // The parser's own check compares each key with every other, which takes minutes on a large file.
  visit(document, {
    Map(_, { items }) {
      const seen = new Set<unknown>();
      for (const key of items.map(({ key }) => key).filter(isScalar)) {
        if (seen.has(key.value)) throw fault(key.range?.[0] ?? 0, 'Map keys must be unique');
        seen.add(key.value);
      }
    },
  });
  let data: unknown;
  try {
    data = document.toJS();
  } catch (error) {
    // An unquoted `*.acme.com` is a YAML alias.
    const alias = /Unresolved alias.*: (.*)/.exec(messageOf(error))?.[1];
    if (alias === undefined) throw fault(0, messageOf(error));
    throw fault(source.indexOf(`*${alias}`), `put *${alias} in quotes`);
  }

  const result = policySchema.safeParse(data);
  if (result.success) return result.data;
  const { issues } = result.error;
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? (issues[0] as (typeof issues)[number]);
  const path = issue.code === 'unrecognized_keys' ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
  // A missing key has no place in the file, so the nearest thing around it stands in.
  const nodes = path.map((_, dropped) => document.getIn(path.slice(0, path.length - dropped), true));
  throw fault(nodes.find(isNode)?.range?.[0] ?? 0, `${path.join('.') || 'policy'}: ${issue.message}`);
}
