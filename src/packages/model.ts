import type { Slot } from '../inject/slots.ts';
import type { Obstacle } from './names.ts';
import { LIMITS, tooLarge } from './source/entry.ts';
import type { Source } from './source/open.ts';
import { foldersAbove, type TextFile } from './source/text-file.ts';
import type { Literal, Tree } from './syntax/tree.ts';

export interface Spot {
  readonly file: TextFile;
  readonly start: number;
}

/** One place where a package asks for a credential. All of it is the package's word, and none of it is trusted. */
export interface Ask {
  readonly spot: Spot;
  /** The folder of the plugin or skill that it is in. One package's word does not decide where another's key goes. */
  readonly origin?: string | undefined;
  /** The variable, header or config path. A README's row has none. */
  readonly key?: string | undefined;
  /** The one that an operator would set comes first. */
  readonly variables?: readonly string[] | undefined;
  /** What the package calls the service: a server, a channel, a provider. Nearest first. */
  readonly labels?: readonly string[] | undefined;
  readonly hosts?: readonly string[] | undefined;
  /** Hosts nearby that only resemble its name. They count if nothing else says where it goes. */
  readonly likelyHosts?: readonly string[] | undefined;
  readonly slot?: Slot | undefined;
  readonly oauth?: boolean | undefined;
  readonly scopes?: readonly string[] | undefined;
  readonly whereToGet?: string | undefined;
  readonly optional?: boolean | undefined;
  readonly obstacle?: Obstacle | undefined;
  readonly note?: string | undefined;
  /** What stands where the credential goes, less any scheme. */
  readonly value?: Literal | undefined;
  /** The same with its scheme, in a file whose rules allow only the bare word `placeholder`. */
  readonly whole?: Literal | undefined;
}

/** A named value, for lint. */
export interface Setting {
  readonly key: string;
  readonly value: Tree | Literal;
  /** For an MCP server's `env` and `headers`: whether they are a plugin's, or in a file that could become one. */
  readonly server?: 'plugin' | 'portable' | 'private' | undefined;
}

export interface Remark {
  readonly rule: 'unreadable' | 'old-layout';
  readonly spot: Spot;
  readonly detail: string;
}

const PACKAGE_ROOTS = [
  'plugin.json',
  '.claude-plugin/plugin.json',
  '.mcp.json',
  'SKILL.md',
  'manifest.json',
  'context/instructions.md',
];

/** What the readers find. */
export class Contents {
  readonly formats = new Set<string>();
  readonly asks: Ask[] = [];
  readonly settings: Setting[] = [];
  /** Of remote MCP servers. */
  readonly urls: Literal[] = [];
  readonly remarks: Remark[] = [];
  /** The roots of NanoClaw templates from before Agent Plugins. */
  readonly oldLayouts = new Set<string>();

  readonly #origins = new Map<string, string>();

  constructor(readonly source: Source) {}

  #originOf({ folder }: TextFile): string {
    const isPackage = (own: string): boolean => PACKAGE_ROOTS.some((mark) => this.source.file(own + mark));
    if (!this.#origins.has(folder)) this.#origins.set(folder, foldersAbove(folder).find(isPackage) ?? '');
    return this.#origins.get(folder) as string;
  }

  ask(ask: Ask): void {
    if (this.asks.push({ ...ask, origin: this.#originOf(ask.spot.file) }) > LIMITS.mentions)
      throw tooLarge(`it asks for credentials in over ${LIMITS.mentions} places`);
  }
}

export interface Document {
  readonly file: TextFile;
  readonly tree: Tree;
}

/** A format that is written in JSON or YAML. */
export interface ConfigFormat {
  /** A file of such a name, in lower case, must be readable. */
  readonly names: RegExp;
  /** Any other JSON file is parsed only if it has this in it. */
  readonly mark?: RegExp;
  /** Gives the format's name if the document is one of its own. `beside` gives another config in its folder. */
  read(document: Document, contents: Contents, beside: (name: string) => Tree | undefined): string | undefined;
}
