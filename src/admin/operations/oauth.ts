import * as z from 'zod';
import { ownUrlSchema } from '../../credentials/guarded-fetch.ts';
import { beginSignIn, finishSignIn } from '../oauth-sign-in.ts';
import { operation } from '../operation.ts';
import { SECRET_OPERATIONS } from './secrets.ts';

const begun = z.strictObject({
  /** As JSON. It can be left out where the issuer registers clients, or the secret names one. */
  client: z.string().default(''),
  redirectUrl: ownUrlSchema,
});

/**
 * `secret.connect` and `secret.rotate` by a sign-in in the operator's browser. The server collects the tokens. The first
 * replies are verbatim, since a mask would break a URL or a ticket, and their notes are masked already.
 */
export const OAUTH_OPERATIONS = {
  'oauth.connect': operation({
    input: begun.extend({
      secret: SECRET_OPERATIONS['secret.connect'].input.omit({ value: true, source: true }),
      scope: z.array(z.string()).optional(),
      tokenUrl: ownUrlSchema.optional(),
      authorizeUrl: ownUrlSchema.optional(),
      discover: ownUrlSchema.optional(),
    }),
    verbatim: true,
    run: ({ secret, ...rest }, context) => beginSignIn({ operation: 'secret.connect', input: secret }, rest, context),
  }),

  'oauth.rotate': operation({
    input: begun.extend({ secret: SECRET_OPERATIONS['secret.rotate'].input.omit({ value: true }) }),
    verbatim: true,
    run: ({ secret, ...rest }, context) => beginSignIn({ operation: 'secret.rotate', input: secret }, rest, context),
  }),

  /** With the query that the issuer sent the browser back with. */
  'oauth.finish': operation({
    input: z.strictObject({ ticket: z.string(), query: z.string() }),
    run: ({ ticket, query }, context) => finishSignIn(ticket, new URLSearchParams(query), context),
  }),
};
