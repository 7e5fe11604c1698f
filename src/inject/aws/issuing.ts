import { percentDecode } from '../../redact/escapes.ts';
import { type AgentRequest, headerValues } from '../request.ts';
import { isS3, type Parameter } from './canonical.ts';

/** Calls whose reply is a credential, or that let the caller set one. Whichever service has the name. */
const ISSUING_ACTIONS: readonly string[] = [
  // STS
  'AssumeRole',
  'AssumeRoleWithSAML',
  'AssumeRoleWithWebIdentity',
  'AssumeRoot',
  'GetDelegatedAccessToken',
  'GetFederationToken',
  'GetServiceBearerToken',
  'GetSessionToken',
  'GetWebIdentityToken',
  // IAM. Its uploads are named one by one, since ECR's UploadLayerPart is none of them.
  'ChangePassword',
  'CreateAccessKey',
  'CreateLoginProfile',
  'CreateServiceSpecificCredential',
  'CreateVirtualMFADevice',
  'ResetServiceSpecificCredential',
  'UpdateLoginProfile',
  'UploadServerCertificate',
  'UploadSigningCertificate',
  'UploadSSHPublicKey',
  // ECR and CodeArtifact
  'GetAuthorizationToken',
  // S3 and Lightsail
  'CreateSession',
  'GetDataAccess',
  'CreateBucketAccessKey',
  // Cognito and Redshift
  'GetCredentialsForIdentity',
  'GetOpenIdTokenForDeveloperIdentity',
  'GetClusterCredentials',
  'GetClusterCredentialsWithIAM',
  'GetCredentials',
];

const BY_LOWER_CASE = new Map(ISSUING_ACTIONS.map((name) => [name.toLowerCase(), name]));
/** Other services have a harmless call of this name. S3's is chosen by `?session`. */
BY_LOWER_CASE.delete('createsession');

/** The calls that are REST, and so have no name in the request. */
const BY_PATH: readonly (readonly [RegExp, string])[] = [
  [/^\/v1\/authorization-token\/?$/i, 'GetAuthorizationToken'],
  [/^\/v20180820\/accessgrantsinstance\/dataaccess\/?$/i, 'GetDataAccess'],
  [/^\/clusters\/[^/]+\/assume-role-for-pod-identity\/?$/i, 'AssumeRoleForPodIdentity'],
];

/** Each letter may be escaped. One pass, since a form can be megabytes of fields. */
const spelled = (word: string): string =>
  [...word]
    .map(
      (letter) =>
        `(?:${letter}|%${[letter, letter.toUpperCase()].map((own) => own.charCodeAt(0).toString(16)).join('|%')})`,
    )
    .join('');
const BLANKS = String.raw`(?:[\s+]|%20){0,16}`;
const ACTION_FIELD = new RegExp(
  `(?:^|[&;])${BLANKS}(?:${spelled('action')}|${spelled('operation')})${BLANKS}=([^&;]*)`,
  'gi',
);
const MAX_NAMING_BYTES = 256;
const MAX_NAMINGS = 64;

/** Everything that a server could take for the call's name. Servers differ on which of two they read. */
function namingsIn(request: AgentRequest, service: string | undefined): string[] {
  const { query, body, headers, paths } = request;
  // A body that was read only to be hashed is content, such as a prompt about AssumeRole.
  const form = body && bodyMayName(request, service) ? body.text : '';
  const namings = headerValues(headers, 'x-amz-target');
  for (const text of [query ?? '', form]) {
    for (const [, value = ''] of text.matchAll(ACTION_FIELD)) if (namings.push(value) > MAX_NAMINGS) return namings;
  }
  return [...namings, ...paths.flatMap((path) => /\/service\/[^/]+\/operation\/([^/]+)/i.exec(path)?.[1] ?? [])];
}

export const mayIssue = (name: string): boolean =>
  /^assumerole[a-z]*$/i.test(name) || ISSUING_ACTIONS.some((own) => own.toLowerCase() === name.toLowerCase());

/** The credential-issuing calls that a request could be taken for. `undefined` if it names too much to judge. */
export function issuingActions(
  request: AgentRequest,
  parameters: readonly Parameter[],
  service: string | undefined,
): string[] | undefined {
  const namings = namingsIn(request, service);
  if (namings.length > MAX_NAMINGS || namings.some(({ length }) => length > MAX_NAMING_BYTES)) return undefined;
  const actions = namings
    .flatMap((naming) => percentDecode(naming).split(/[^a-z]+/i))
    .flatMap((word) => BY_LOWER_CASE.get(word.toLowerCase()) ?? (/^assumerole/i.test(word) ? word : []));
  if (service !== undefined && isS3(service) && parameters.some(([name]) => name.toLowerCase() === 'session'))
    actions.push('CreateSession');
  for (const [path, name] of BY_PATH) if (request.paths.some((reading) => path.test(reading))) actions.push(name);
  return actions;
}

const isIdentityService = (service: string | undefined): boolean => /^(sts|iam)$/i.test(service ?? '');

/** Whether the body could name the call. An S3-compatible server takes STS calls as a POST to its root. */
export function bodyMayName({ methods, paths, headers }: AgentRequest, service: string | undefined): boolean {
  if (isIdentityService(service)) return true;
  const type = headerValues(headers, 'content-type').join();
  if (!methods.includes('POST')) return false;
  return /urlencoded/i.test(type) || (paths.includes('/') && !/^[\w/.-]*(json|multipart\/form-data)/i.test(type));
}

/** Whether STS or IAM might read a name in this body that a search of its bytes would miss. */
export function hidesName({ headers }: AgentRequest, service: string | undefined): boolean {
  return (
    isIdentityService(service) &&
    (headerValues(headers, 'content-encoding').length > 0 ||
      /multipart|charset\s*=(?!\s*"?utf-8)/i.test(headerValues(headers, 'content-type').join()))
  );
}
