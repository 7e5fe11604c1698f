import { Plaintext } from '../../redact/plaintext.ts';
import { jsonObjectIn } from '../../redact/quiet-json.ts';
import { type Obtained, rejectedBySource } from '../kind.ts';
import { quote } from '../source-reply.ts';

/** For an issuer that does not say. If it is shorter, the API's 401 brings the renewal forward. */
export const ASSUMED_SECONDS = 3600;
const LONGEST_SECONDS = 30 * 86_400;
/** Google has the last as an error, and as the description of another. */
const PASSING = /^(temporarily_unavailable|server_error|internal_failure)$/;

/** What an issuer said, read leniently: few follow RFC 6749 to the letter. */
export class IssuerReply {
  private constructor(
    readonly url: string,
    readonly status: number,
    readonly fields: Readonly<Record<string, unknown>>,
  ) {}

  /** GitHub can answer with a form, and gives its errors status 200. */
  static async read(url: string, response: Response): Promise<IssuerReply> {
    const text = await response.text();
    return new IssuerReply(url, response.status, jsonObjectIn(text) ?? Object.fromEntries(new URLSearchParams(text)));
  }

  text(name: string): string | undefined {
    const value = this.fields[name];
    return typeof value === 'string' && value !== '' ? value : undefined;
  }

  /** Some issuers quote their numbers. */
  seconds(name: string): number | undefined {
    const value = this.fields[name];
    const seconds = typeof value === 'number' ? value : Number(this.text(name));
    return Number.isFinite(seconds) && seconds >= 0 ? seconds : undefined;
  }

  get error(): string | undefined {
    return this.text('error');
  }

  get accessToken(): string | undefined {
    return this.status < 300 ? this.text('access_token') : undefined;
  }

  /** A plain no, which asking again will not change. */
  get isRefusal(): boolean {
    if (this.accessToken || this.#said.some((text) => PASSING.test(text))) return false;
    if (this.status < 300) return this.error !== undefined;
    return this.status < 500 && this.status !== 408 && this.status !== 429;
  }

  /** For the operator. `hidden` is what was sent that the redactor does not know. */
  cause(...hidden: string[]): string {
    const said = quote(this.#said.join(', '), hidden);
    const detail = said ? `: ${said}` : this.status < 300 ? ' without the expected fields' : '';
    return `${this.url} answered ${this.status}${detail}`;
  }

  /** The access token, whose life counts from when it was asked for. Throws if there is none. */
  token(askedAt: number, ...hidden: string[]): Obtained {
    if (!this.accessToken)
      throw this.isRefusal ? rejectedBySource(this.cause(...hidden)) : new Error(this.cause(...hidden));
    const seconds = Math.min(this.seconds('expires_in') ?? ASSUMED_SECONDS, LONGEST_SECONDS);
    return { value: new Plaintext(this.accessToken), expiresAt: askedAt + Math.floor(seconds * 1000) };
  }

  get #said(): string[] {
    return [this.error, this.text('error_description')].filter((text) => text !== undefined);
  }
}
