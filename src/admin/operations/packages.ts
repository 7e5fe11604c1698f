import * as z from 'zod';
import { Plaintext } from '../../redact/plaintext.ts';
import { currentVersion } from '../../vault/model.ts';
import { operation } from '../operation.ts';

/** Like `redact`, these only confirm a whole value that the caller has already. A part of one matches nothing. */
export const PACKAGE_OPERATIONS = {
  /** Where some bytes, in base64, hold a vaulted value or one of Standin's tokens. */
  'package.find': operation({
    input: z.strictObject({ bytes: z.string() }),
    run: ({ bytes }, { core }) => ({
      matches: core.redactor.known.find(Buffer.from(bytes, 'base64').toString('latin1')),
    }),
  }),

  /** For each value, the plain secrets whose current version it is. */
  'package.holders': operation({
    input: z.strictObject({ values: z.array(z.string().transform((text) => new Plaintext(text))).max(1000) }),
    run({ values }, { core: { vault, redactor } }) {
      const secrets = [...vault.state.secret.values()].filter(({ source }) => !source);
      const holdersOf = (value: Plaintext): string[] =>
        secrets.filter((own) => vault.valueAt(own, currentVersion(own)).equals(value)).map(({ name }) => name);
      return {
        holders: values.map((value) => (redactor.known.find(value.reveal()).length > 0 ? holdersOf(value) : [])),
      };
    },
  }),
};
