import { destinationOf, isForPeople } from '../addresses.ts';
import type { Ask, Contents } from '../model.ts';
import { namesCredential, obstacleOf, stemOf, wordsOf } from '../names.ts';
import { foldersAbove, type TextFile } from '../source/text-file.ts';
import { headerSlot, validSlot } from './settings.ts';

const SCRIPT = /\.(sh|bash|zsh|py|[cm]?[jt]s|rb|go|ps1)$/;
const TEST = /(^|\/)(tests?|__tests__|examples?|evals?)\/|(^|\/)test_|[._]test\./;
const TASK_OR_CONTEXT = /(^|\/)(tasks|context)\/.*\.md$/;

const NAME = '([A-Z][A-Z\\d_]{2,127})\\b';
/** How shells, JavaScript, Python, Ruby and Go read a variable, and how a manual tells one to set it. */
const USE = new RegExp(
  String.raw`(?:\$\{?|\$env:|\bexport |\benv\.|(?:\benv|environ|\bENV|[Gg]etenv|\benv(?:iron)?\.get)[[(]\s?["'])${NAME}`,
  'g',
);
/** A script's own variable, unless it is filled from the one of the same name. */
const LOCAL = new RegExp(String.raw`^[ \t]{0,32}(?:local |readonly |export )?${NAME}=["']?\$(?!\{?\1\b)`, 'gm');
const URL_IN_TEXT = /https:\/\/[\w.${}<>:-]{3,256}(?:\/[^\s"'`)]{0,512})?/g;
/** A call with its continued lines. */
const CURL = /\bcurl (?:\\\r?\n|[^\n]){1,2000}/g;

const frontmatterOf = (text: string): string =>
  /^\uFEFF?\s{0,16}---[ \t]*\r?\n([\s\S]{0,16384}?)\n---/.exec(text)?.[1] ?? '';

type Destination = Pick<Ask, 'hosts' | 'slot'>;

/** Where a `curl` command sends each variable that it has in a header or in its URL's query. */
function* callsIn({ text }: TextFile): Generator<[variable: string, Destination]> {
  for (const [command] of text.matchAll(CURL)) {
    const urls = command.match(URL_IN_TEXT) ?? [];
    // A later URL is data, as may be the only one.
    const target = urls.find((url) => !/(["']: ?["']|=["']?)$/.test(command.slice(0, command.indexOf(url)).slice(-5)));
    const { hosts } = destinationOf(target ?? '');
    if (!hosts) continue;
    for (const [, name = '', scheme, variable = ''] of command.matchAll(
      /["']([\w-]{1,64}): ?([\w-]{1,32} )?\$\{?(\w+)/g,
    ))
      yield [variable, { hosts, slot: headerSlot(name, scheme) }];
    for (const [, key = '', variable = ''] of (target as string).matchAll(/[?&]([\w-]{1,64})=\$\{?(\w+)/g))
      yield [variable, { hosts, slot: validSlot({ type: 'query', key }) }];
  }
}

/** The API hosts that files name, under each label of their domain: `api.acme.com` under `acme`. */
function apiHostsIn(files: readonly TextFile[]): Map<string, Set<string>> {
  const byLabel = new Map<string, Set<string>>();
  for (const { text } of files) {
    for (const [url] of text.matchAll(URL_IN_TEXT)) {
      const [host] = destinationOf(url).hosts ?? [];
      const isApi = /^https:\/\/([^/]*\b(\w*api|apis)[.-]|[^/]*\/(api\/\w|v\d|graphql|rest\/))/.test(url);
      if (!host || !isApi || isForPeople(host) || /\/(docs?|reference|settings)\b/.test(url)) continue;
      const labels = host.replace(/:\d+$/, '').replaceAll('-', '').split('.').slice(-2);
      for (const label of [labels[0] as string, labels.join('')])
        byLabel.set(label, (byLabel.get(label) ?? new Set()).add(host));
    }
  }
  return byLabel;
}

/** `files` are one skill's, with its `SKILL.md` first, or else one task. They are only ever read as text. */
function readUses(files: readonly TextFile[], contents: Contents): void {
  const [main] = files as [TextFile];
  const frontmatter = main.name === 'skill.md' ? frontmatterOf(main.text) : '';
  const declared = new Set(frontmatter.match(/\b[A-Z][A-Z\d]*(?:_[A-Z\d]+)+\b/g)?.filter(namesCredential));
  const uses = new Map<string, Ask['spot']>(
    Array.from(declared, (name) => [name, { file: main, start: main.text.indexOf(name) }]),
  );
  const scripted = new Set<string>();
  const calls = new Map<string, Map<string, Destination>>();
  for (const file of files) {
    const own = new Set(Array.from(file.text.matchAll(LOCAL), ([, name]) => name));
    for (const { 1: name = '', index } of file.text.matchAll(USE)) {
      if (own.has(name) || !namesCredential(name)) continue;
      if (!uses.has(name)) uses.set(name, { file, start: index });
      if (SCRIPT.test(file.name) || file.folder.endsWith('tasks/')) scripted.add(name);
    }
    for (const [name, call] of callsIn(file))
      calls.set(name, (calls.get(name) ?? new Map()).set(`${call.hosts}`, call));
  }
  const apiHosts = uses.size > 0 ? apiHostsIn(files) : new Map<string, Set<string>>();
  for (const [key, spot] of uses) {
    const called = [...(calls.get(key)?.values() ?? [])];
    // `$TOKEN` in an example is nobody's in particular.
    if (stemOf(key) === '' && !declared.has(key) && called.length === 0) continue;
    const alike = apiHosts.get(stemOf(key)) ?? apiHosts.get(wordsOf(key)[0] as string);
    const optional = !declared.has(key) && (declared.size > 0 || !(scripted.has(key) || called.length > 0));
    const ask = { spot, key, variables: [key], optional, obstacle: obstacleOf(key) };
    if (called.length === 0) contents.asks.push({ ...ask, likelyHosts: alike && [...alike] });
    for (const call of called) contents.asks.push({ ...ask, ...call });
  }
}

/** Skills with their scripts, and a template's tasks and context. */
export function readSkills(files: readonly TextFile[], contents: Contents): void {
  const skills = new Map(files.filter(({ name }) => name === 'skill.md').map((file) => [file.folder, [file]]));
  for (const file of files) {
    if (SCRIPT.test(file.name)) {
      const root = foldersAbove(file.folder).find((folder) => skills.has(folder));
      if (root !== undefined && !TEST.test(file.path.slice(root.length))) skills.get(root)?.push(file);
    } else if (file.name !== 'skill.md' && TASK_OR_CONTEXT.test(file.path)) readUses([file], contents);
  }
  for (const skill of skills.values()) readUses(skill, contents);
  if (skills.size > 0) contents.formats.add('skill');
}
