import { SERVICES } from '../../catalog/catalog.ts';
import { destinationOf, isTemplate } from '../addresses.ts';
import type { Ask, Contents } from '../model.ts';
import { namesCredential, obstacleOf, stemOf, VARIABLE_NAME, wordsOf } from '../names.ts';
import { foldersAbove, type TextFile } from '../source/text-file.ts';
import { headerSlot, validSlot } from './settings.ts';
import { guessHosts, URL_IN_TEXT } from './skill-hosts.ts';

const SCRIPT = /\.(sh|bash|zsh|py|[cm]?[jt]s|rb|go|ps1)$/;
const REFERENCE = /(?<!changelog|lock)\.(md|json|ya?ml|example)$/;
const TEST = /(^|\/)(tests?|__tests__|examples?|evals?)\/|(^|\/)test_|[._]test\./;
const TASK_OR_CONTEXT = /(^|\/)(tasks|context)\/.*\.md$/;

const NAME = '([A-Z][A-Z\\d_]{2,127})\\b';
/** How shells, JavaScript, Python, Ruby and Go read a variable, and how a manual tells one to set it. */
const USE = new RegExp(
  String.raw`(?:\$\{?|\$env:|\bexport |\benv\.|(?:\benv|environ|\bENV|[Gg]etenv|\benv(?:iron)?\.get)[[(]\s?["'])${NAME}`,
  'g',
);
const QUOTED_NAME = new RegExp(String.raw`\(\s?["']${NAME}["']\s?[,)]`, 'g');
/** A script's copy of another variable. */
const COPY = new RegExp(String.raw`^[ \t]{0,32}(?:local |readonly |export )?${NAME}=["']?\$(?!\{?\1\b|\()`, 'gm');
/** A call with its continued lines. */
const CURL = /\bcurl (?:\\\r?\n|[^\n]){1,2000}/g;

const FRONTMATTER = /^\uFEFF?\s{0,16}---[ \t]*\r?\n[\s\S]{0,16384}?\n---/;
/** A sign that calls carry a key, in a skill that has no variable for it. */
const SIGNS_IN = /\bbearer [\w<{$]|\bauthorization["':]|\bx-[\w-]{0,32}(key|token)\b|\bapi_?key["'`=]/i;
const KNOWN_VARIABLES = new Set([...SERVICES.values()].flatMap(({ env }) => env));
const MAX_VARIABLES = 200;

interface Call extends Pick<Ask, 'spot' | 'hosts' | 'slot'> {
  /** Absent where an example has a dummy in the key's place. */
  readonly variable: string | undefined;
}

const HEADER = /["']([\w-]{1,64}): ?([A-Za-z-]{1,32} )?(?:\$\{?(\w+)|[^"'\s])/g;

/** Where `curl` commands send credentials, in a header or in the URL's query. */
function* callsIn(file: TextFile): Generator<Call> {
  for (const { 0: command, index: start } of file.text.matchAll(CURL)) {
    const isData = ({ index }: RegExpExecArray): boolean =>
      /(["']: ?["']|=["']?)$/.test(command.slice(0, index).slice(-5));
    const [target = ''] = Array.from(command.matchAll(URL_IN_TEXT)).find((url) => !isData(url)) ?? [];
    const { hosts } = destinationOf(target);
    if (!hosts || hosts.some((host) => isTemplate(host) && !host.startsWith('*'))) continue;
    const call = { spot: { file, start }, hosts };
    for (const [, name = '', scheme, variable] of command.matchAll(HEADER))
      if (namesCredential(variable ?? name)) yield { ...call, variable, slot: headerSlot(name, scheme) };
    for (const [, key = '', variable = ''] of target.matchAll(/[?&]([\w-]{1,64})=\$\{?(\w+)/g))
      if (namesCredential(variable)) yield { ...call, variable, slot: validSlot({ type: 'query', key }) };
  }
}

/** How sure it is that a skill needs a variable, from least to most. */
const EVIDENCE = { mentioned: 0, used: 1, declared: 2 } as const;

interface Use {
  readonly spot: Ask['spot'];
  readonly evidence: number;
}

function usesIn(files: readonly TextFile[]): Map<string, Use> {
  const uses = new Map<string, Use>();
  const note = (name: string, file: TextFile, start: number, evidence: number): void => {
    if ((uses.get(name)?.evidence ?? -1) < evidence && !/^(YOUR|MY|EXAMPLE)_/.test(name) && namesCredential(name))
      uses.set(name, { spot: { file, start }, evidence });
  };
  for (const file of files) {
    const copies = new Set(Array.from(file.text.matchAll(COPY), ([, name]) => name));
    const isCode = SCRIPT.test(file.name) || file.folder.endsWith('tasks/');
    for (const { 1: name = '', index } of file.text.matchAll(USE))
      if (!copies.has(name)) note(name, file, index, isCode ? EVIDENCE.used : EVIDENCE.mentioned);
    // A script may read its variables through a function of its own.
    for (const { 1: name = '', index } of isCode ? file.text.matchAll(QUOTED_NAME) : [])
      note(name, file, index, EVIDENCE.mentioned);
    if (file.name !== 'skill.md') continue;
    // Each framework has its own key for these in the frontmatter.
    const frontmatter = FRONTMATTER.exec(file.text)?.[0].length ?? 0;
    for (const { 0: name, index } of file.text.matchAll(VARIABLE_NAME))
      if (!copies.has(name)) note(name, file, index, index < frontmatter ? EVIDENCE.declared : EVIDENCE.mentioned);
  }
  return uses;
}

/** `files` are one skill's, or else one task. Its `references` say where keys go, but not which ones it needs. */
function readUses(files: readonly TextFile[], references: readonly TextFile[], contents: Contents): void {
  const all = [...files, ...references];
  const calls = new Map<string | undefined, Map<string, Call>>();
  for (const call of files.flatMap((file) => [...callsIn(file)]))
    calls.set(call.variable, (calls.get(call.variable) ?? new Map()).set(`${call.hosts}`, call));
  // `$TOKEN` in an example is nobody's in particular.
  const uses = [...usesIn(files)].filter(
    ([key, { evidence }]) => stemOf(key) !== '' || evidence === EVIDENCE.declared || calls.has(key),
  );
  const signsIn = uses.length > 0 ? undefined : all.find(({ text }) => SIGNS_IN.test(text));
  const hostless = uses.filter(([key]) => !calls.has(key) && !KNOWN_VARIABLES.has(key));
  // A list of so many variables is no one skill's needs, and each would be compared with each host.
  const guessing = (signsIn || hostless.length > 0) && uses.length <= MAX_VARIABLES;
  const { alike, rest } = guessHosts(
    guessing ? all : [],
    uses.map(([key]) => key),
  );
  // The site that is left over goes to the keys that are left over, if the surest of them are one service's.
  const unmatched = hostless.filter(([key]) => !obstacleOf(key) && !alike.has(key));
  const most = unmatched.reduce((own, [, { evidence }]) => Math.max(own, evidence), 0);
  const surest = unmatched.filter(([, { evidence }]) => evidence === most).map(([key]) => key);
  const leftOver = new Set(new Set(surest.map((key) => wordsOf(key)[0])).size === 1 ? surest : []);

  const declares = uses.some(([, { evidence }]) => evidence === EVIDENCE.declared);
  for (const [key, { spot, evidence }] of uses) {
    const called = [...(calls.get(key)?.values() ?? [])];
    const optional = declares ? evidence !== EVIDENCE.declared : evidence === EVIDENCE.mentioned && called.length === 0;
    const ask = { spot, key, variables: [key], optional, obstacle: obstacleOf(key) };
    if (called.length === 0) contents.ask({ ...ask, likelyHosts: leftOver.has(key) ? rest : alike.get(key) });
    for (const { hosts, slot } of called) contents.ask({ ...ask, hosts, slot });
  }
  if (uses.length > 0) return;
  // With no variable to go by, the examples still show who wants a key.
  const examples = [...calls.values()].flatMap((byHost) => [...byHost.values()]);
  for (const { spot, hosts, slot } of examples) contents.ask({ spot, key: 'curl', hosts, slot, optional: true });
  if (signsIn && rest && !examples.some(({ hosts = [] }) => rest.includes(`${hosts}`))) {
    const spot = { file: signsIn, start: signsIn.text.search(SIGNS_IN) };
    contents.ask({ spot, key: 'header', likelyHosts: rest, optional: true });
  }
}

/** Skills with their scripts, and a template's tasks and context. They are only ever read as text. */
export function readSkills(files: readonly TextFile[], contents: Contents): void {
  const skills = new Map<string, { own: TextFile[]; references: TextFile[] }>();
  for (const file of files) if (file.name === 'skill.md') skills.set(file.folder, { own: [file], references: [] });
  for (const file of files) {
    if (file.name === 'skill.md') continue;
    const root = foldersAbove(file.folder).find((folder) => skills.has(folder));
    const skill = root === undefined || TEST.test(file.path.slice(root.length)) ? undefined : skills.get(root);
    if (TASK_OR_CONTEXT.test(file.path)) readUses([file], [], contents);
    else if (SCRIPT.test(file.name)) skill?.own.push(file);
    else if (REFERENCE.test(file.name)) skill?.references.push(file);
  }
  for (const { own, references } of skills.values()) readUses(own, references, contents);
  if (skills.size > 0) contents.formats.add('skill');
}
