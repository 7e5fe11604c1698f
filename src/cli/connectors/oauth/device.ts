import { setTimeout as sleep } from 'node:timers/promises';
import { ownUrlSchema } from '../../../credentials/guarded-fetch.ts';
import { callIssuer } from '../../../credentials/oauth/call-issuer.ts';
import type { IssuerReply } from '../../../credentials/oauth/issuer-reply.ts';
import { DEVICE_GRANT } from '../../../credentials/oauth/register.ts';
import { conceal, type SignIn, signInFailed } from '../../../credentials/oauth/sign-in.ts';
import { StandinError } from '../../../errors.ts';

const STEP_SECONDS = 5;
const LONGEST_SECONDS = 1800;

/** RFC 8628. */
export async function byDeviceCode({ settings, fetch, tell, ...signIn }: SignIn): Promise<IssuerReply> {
  const { deviceUrl, tokenUrl, scopes, resource } = settings;
  const client = await signIn.client();
  const offer = await callIssuer(fetch, deviceUrl as string, client, { scope: scopes.join(' '), resource });
  const [device_code, userCode] = [offer.text('device_code'), offer.text('user_code')];
  // Google kept the name from a draft.
  const page = offer.text('verification_uri') ?? offer.text('verification_url');
  if (!device_code || !userCode || !page) throw signInFailed(offer.cause());
  if (!ownUrlSchema.safeParse(page).success) throw signInFailed(`the issuer's page, ${page}, is not HTTPS`);
  conceal(signIn, device_code);
  tell(`On any device, open ${page} and enter the code ${userCode}`);

  const deadline = Date.now() + Math.min(offer.seconds('expires_in') ?? LONGEST_SECONDS, LONGEST_SECONDS) * 1000;
  let interval = Math.max(offer.seconds('interval') ?? STEP_SECONDS, 1);
  while (Date.now() + interval * 1000 < deadline) {
    await sleep(interval * 1000);
    const reply = await callIssuer(fetch, tokenUrl, client, { grant_type: DEVICE_GRANT, device_code, resource }).catch(
      (error: unknown) =>
        error instanceof StandinError && error.retriable ? tell(error.message) : Promise.reject(error),
    );
    if (reply?.error === 'authorization_pending') continue;
    if (reply && reply.error !== 'slow_down' && (reply.accessToken || reply.isRefusal)) return reply;
    interval += STEP_SECONDS;
  }
  throw signInFailed('the code expired before it was entered');
}
