import { Refusal } from '../../errors.ts';
import { type AgentRequest, headerValues } from '../request.ts';
import { isS3, type Parameter } from './canonical.ts';

export const ALGORITHM = 'AWS4-HMAC-SHA256';
export const SIGNED_CHUNKS = `STREAMING-${ALGORITHM}-PAYLOAD`;

/** Whose key a request says that it is signed with, in any version of AWS's signatures. */
export interface Claim {
  readonly keyId: string;
  readonly presigned: boolean;
  readonly sessionTokens: readonly string[];
  /** Or why it cannot be signed again. */
  readonly terms: Terms | Refusal;
}

/** What the SDK chose to sign. */
export interface Terms {
  readonly region: string;
  readonly service: string;
  readonly signedHeaders: readonly string[];
  /** What stands for the body in the signature. Absent if the body has to be hashed. */
  readonly payload: string | undefined;
  /** Of a presigned URL, in milliseconds since 1970. */
  readonly expiresAt: number | undefined;
}

const MAX_SIGNED_HEADERS = 256;
const SCOPE = /^[^/]*\/\d{8}\/([\w-]{0,64})\/([\w.-]{1,64})\/aws4_request$/;
const PAYLOAD = new RegExp(
  `^([\\da-f]{64}|UNSIGNED-PAYLOAD|STREAMING-UNSIGNED-PAYLOAD-TRAILER|${SIGNED_CHUNKS}(-TRAILER)?)$`,
);

export const cannotSign = (cause: string, fix: string): Refusal =>
  new Refusal(400, 'malformed_request', `This AWS request cannot be signed: ${cause}.`, fix);

/** The access key id in an Authorization header of AWS's. */
export const keyIdIn = (authorization: string): string | undefined =>
  /^AWS(?:4-[\w-]+ +Credential=([^/,]*)| ([^:]*):)/
    .exec(authorization)
    ?.slice(1)
    .find((id) => id !== undefined);

/** Absent for a request that is not signed. */
export function readClaim({ headers }: AgentRequest, parameters: readonly Parameter[]): Claim | Refusal | undefined {
  const inQuery = (wanted: string): string[] =>
    parameters.filter(([name]) => name.toLowerCase() === wanted).map(([, value]) => value);
  const authorizations = headerValues(headers, 'authorization');
  const credentials = [...inQuery('x-amz-credential'), ...inQuery('awsaccesskeyid')];
  const [credential] = credentials;
  const keyId = credential?.split('/')[0] ?? authorizations.map(keyIdIn).find((id) => id !== undefined);
  if (keyId === undefined) return undefined;
  if (authorizations.length + credentials.length > 1) return SIGNED_TWICE;

  const [header = ''] = authorizations;
  const inHeader = (name: string): string => new RegExp(`[ ,]${name}=([^, ]*)`).exec(header)?.[1] ?? '';
  const presigned = credential !== undefined;
  const hashes = headerValues(headers, 'x-amz-content-sha256');
  const terms = presigned
    ? readTerms(
        inQuery('x-amz-algorithm').join(),
        credential,
        inQuery('x-amz-signedheaders').join(),
        hashes.length > 0 ? hashes : inQuery('x-amz-content-sha256'),
        timeOf(inQuery('x-amz-date').join()) + Number(inQuery('x-amz-expires').join() || 900) * 1000,
      )
    : readTerms(header.split(' ')[0] as string, inHeader('Credential'), inHeader('SignedHeaders'), hashes, undefined);
  const sessionTokens = [...headerValues(headers, 'x-amz-security-token'), ...inQuery('x-amz-security-token')];
  return { keyId, presigned, sessionTokens, terms };
}

const timeOf = (stamp: string): number =>
  Date.parse(stamp.replace(/^(\d{4})(\d\d)(\d\dT\d\d)(\d\d)(\d\dZ)$/, '$1-$2-$3:$4:$5'));

function readTerms(
  algorithm: string,
  credential: string,
  headerList: string,
  hashes: readonly string[],
  expiresAt: number | undefined,
): Terms | Refusal {
  if (algorithm.startsWith('AWS4-ECDSA')) return cannotSign('SigV4A is not supported', 'Use a regional endpoint.');
  if (algorithm !== ALGORITHM)
    return cannotSign(`only ${ALGORITHM} is supported`, 'Set the SDK to Signature Version 4 (s3v4 in boto3).');
  const [, region = '', service] = SCOPE.exec(credential) ?? [];
  const signedHeaders = headerList.toLowerCase().split(';');
  if (!service || Number.isNaN(expiresAt) || signedHeaders.length > MAX_SIGNED_HEADERS)
    return cannotSign('its scope, date or list of headers is malformed', 'Have an AWS SDK sign it.');
  // Such a signature would be good on other hosts too.
  if (!signedHeaders.includes('host')) return cannotSign('Host is not among its signed headers', 'Sign that header.');

  const unstated = expiresAt !== undefined && isS3(service) ? 'UNSIGNED-PAYLOAD' : undefined;
  const payload = hashes.length > 0 ? hashes.join() : unstated;
  if (payload?.endsWith('-EVENTS')) return EVENT_STREAM;
  if (payload !== undefined && !PAYLOAD.test(payload))
    return cannotSign(
      'its x-amz-content-sha256 is of an unknown form',
      "Send the body's SHA-256, or UNSIGNED-PAYLOAD.",
    );
  return { region, service, signedHeaders, payload, expiresAt };
}

export const EVENT_STREAM: Refusal = cannotSign(
  'signed event streams are not supported',
  'Use a call that takes its input whole.',
);

const SIGNED_TWICE = new Refusal(
  400,
  'duplicate_slot',
  'The request has an AWS signature and a second credential, and servers differ on which they read.',
  'Sign it once, in the Authorization header or in the query.',
);
