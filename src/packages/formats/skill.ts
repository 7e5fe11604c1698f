import { servicesAt } from '../../catalog/catalog.ts';
import { destinationOf, isForPeople } from '../addresses.ts';
import type { Ask, Contents } from '../model.ts';
import { namesCredential, obstacleOf, stemOf, VARIABLE_NAME, wordsOf } from '../names.ts';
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
/** A script's copy of another variable. */
const COPY = new RegExp(String.raw`^[ \t]{0,32}(?:local |readonly |export )?${NAME}=["']?\$(?!\{?\1\b|\()`, 'gm');
const URL_IN_TEXT = /https:\/\/[\w.${}<>:-]{3,256}(?:\/[^\s"'`)]{0,512})?/g;
/** A call with its continued lines. */
const CURL = /\bcurl (?:\\\r?\n|[^\n]){1,2000}/g;

const FRONTMATTER = /^\uFEFF?\s{0,16}---[ \t]*\r?\n[\s\S]{0,16384}?\n---/;
const AUTH_HEADER = /["'](authorization|x-api-key)["':]/i;
const EVERY_HOST = '*';
const MAX_LIKELY_HOSTS = 4;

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
    if (!hosts) continue;
    const call = { spot: { file, start }, hosts };
    for (const [, name = '', scheme, variable] of command.matchAll(HEADER))
      if (namesCredential(variable ?? name)) yield { ...call, variable, slot: headerSlot(name, scheme) };
    for (const [, key = '', variable = ''] of target.matchAll(/[?&]([\w-]{1,64})=\$\{?(\w+)/g))
      if (namesCredential(variable)) yield { ...call, variable, slot: validSlot({ type: 'query', key }) };
  }
}

/** `LUMAAI_API_KEY` is for `lumalabs.ai`. */
const startOf = (name: string): string => `${name.slice(0, 4)}*`;

/** The API hosts that files name, under the stems they resemble: `places.googleapis.com` under `googleplaces`. */
function apiHostsIn(files: readonly TextFile[]): Map<string, Set<string>> {
  const byStem = new Map<string, Set<string>>();
  const urls = new Set(files.flatMap(({ text }) => text.match(URL_IN_TEXT) ?? []));
  for (const url of urls) {
    const isApi = /^https:\/\/(mcp\.|[^/]*(api|apis)[.-]|[^/]*\/(api\/\w|v\d|graphql|rest\/))/.test(url);
    const [host] = isApi && !/\/(docs?|reference|settings|auth)\b/.test(url) ? (destinationOf(url).hosts ?? []) : [];
    if (!host || isForPeople(host) || /(^|\.)example\./.test(host)) continue;
    const [suffix, site = '', part = ''] = host
      .replace(/:\d+$|-/g, '')
      .split('.')
      .reverse();
    const start = servicesAt(host).length > 0 ? [] : [startOf(site)];
    for (const stem of [site, site + suffix, site.replace(/apis?$/, '') + part, ...start, EVERY_HOST])
      byStem.set(stem, (byStem.get(stem) ?? new Set()).add(host));
  }
  return byStem;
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
    if (file.name !== 'skill.md') continue;
    // Each framework has its own key for these in the frontmatter.
    const frontmatter = FRONTMATTER.exec(file.text)?.[0].length ?? 0;
    for (const { 0: name, index } of file.text.matchAll(VARIABLE_NAME))
      if (!copies.has(name)) note(name, file, index, index < frontmatter ? EVIDENCE.declared : EVIDENCE.mentioned);
  }
  return uses;
}

/** `files` are one skill's, or else one task. They are only ever read as text. */
function readUses(files: readonly TextFile[], contents: Contents): void {
  const uses = [...usesIn(files)];
  const calls = new Map<string | undefined, Map<string, Call>>();
  for (const call of files.flatMap((file) => [...callsIn(file)]))
    calls.set(call.variable, (calls.get(call.variable) ?? new Map()).set(`${call.hosts}`, call));
  const asked = contents.asks.length;
  const signsIn = files.find(({ name, text }) => SCRIPT.test(name) && AUTH_HEADER.test(text));
  const apiHosts = uses.length > 0 || signsIn ? apiHostsIn(files) : new Map<string, Set<string>>();
  const declares = uses.some(([, { evidence }]) => evidence === EVIDENCE.declared);
  const [host, ...others] = apiHosts.get(EVERY_HOST) ?? [];
  const onePair = host && others.length === 0 && uses.filter(([name]) => stemOf(name) !== '').length <= 1;
  // A known service's URL is in too many examples to say whose an unknown key is.
  const onlyHost = onePair && servicesAt(host).length === 0 ? new Set([host]) : undefined;
  for (const [key, { spot, evidence }] of uses) {
    const called = [...(calls.get(key)?.values() ?? [])];
    // `$TOKEN` in an example is nobody's in particular.
    if (stemOf(key) === '' && evidence !== EVIDENCE.declared && called.length === 0) continue;
    const alike =
      apiHosts.get(stemOf(key)) ??
      apiHosts.get(wordsOf(key)[0] as string) ??
      apiHosts.get(startOf(stemOf(key))) ??
      onlyHost;
    const optional = declares ? evidence !== EVIDENCE.declared : evidence === EVIDENCE.mentioned && called.length === 0;
    const ask = { spot, key, variables: [key], optional, obstacle: obstacleOf(key) };
    if (called.length === 0)
      contents.ask({ ...ask, likelyHosts: alike && alike.size <= MAX_LIKELY_HOSTS ? [...alike] : undefined });
    for (const { hosts, slot } of called) contents.ask({ ...ask, hosts, slot });
  }
  // With no variable to go by, the examples still show who wants a key.
  if (contents.asks.length === asked)
    for (const { spot, hosts, slot } of [...calls.values()].flatMap((byHost) => [...byHost.values()]))
      contents.ask({ spot, key: 'curl', hosts, slot, optional: true });
  if (contents.asks.length === asked && signsIn && onlyHost) {
    const spot = { file: signsIn, start: signsIn.text.search(AUTH_HEADER) };
    contents.ask({ spot, key: 'header', likelyHosts: [...onlyHost], optional: true });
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
