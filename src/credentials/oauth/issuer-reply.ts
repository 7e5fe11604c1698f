import { jsonObjectIn } from './client.ts';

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
    if (this.accessToken || ['temporarily_unavailable', 'server_error'].includes(this.error ?? '')) return false;
    if (this.status < 300) return this.error !== undefined;
    return this.status < 500 && this.status !== 408 && this.status !== 429;
  }

  /** For the operator. A long text is left out, not cut: half a secret would pass the redactor. */
  get cause(): string {
    const said = [this.error, this.text('error_description')].filter((text) => text && text.length <= 500);
    const detail = said.length > 0 ? `: ${said.join(', ')}` : this.status < 300 ? ' without the expected fields' : '';
    return `${this.url} answered ${this.status}${detail}`;
  }
}
