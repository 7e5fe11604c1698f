import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { GetObjectCommand, S3 } from '@aws-sdk/client-s3';
import { STS } from '@aws-sdk/client-sts';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { expect, test } from 'vitest';
import { DEFAULT_LIMITS } from '../../src/proxy/limits.ts';
import { withPlaceholder } from '../support/agent.ts';
import { materialOf, newAwsKey, PLACEHOLDERS, sdkSettings, signedChunks, signerFor } from '../support/aws.ts';
import { standin as cli } from '../support/cli.ts';
import { newKey, tempFolder } from '../support/fixtures.ts';
import { mockApi } from '../support/mock-api.ts';
import { allow, scene } from '../support/scene.ts';
import { filesIn, holding } from '../support/traces.ts';

const FORM = { 'content-type': 'application/x-www-form-urlencoded' };
const source = { kind: 'aws' };
const dateOf = (stamp) => new Date(stamp.replace(/(....)(..)(..T..)(..)(..Z)/, '$1-$2-$3:$4:$5'));

function partsOf(target) {
  const [path, text] = target.split('?');
  const found = new URLSearchParams(text);
  return { path, query: Object.fromEntries([...found.keys()].map((name) => [name, found.getAll(name)])) };
}

/** The Authorization header that AWS's signer gives for what arrived. */
async function expectedFor({ method, url, headers, bytes }, key) {
  const [, region, service, names] = /\/\d{8}\/(.*?)\/(.*?)\/.*SignedHeaders=(.*?),/.exec(headers.authorization);
  const signed = Object.fromEntries(names.split(';').map((name) => [name, headers[name]]));
  const options = { signingDate: dateOf(headers['x-amz-date']), signableHeaders: new Set(names.split(';')) };
  const request = { method, ...partsOf(url), headers: signed, body: bytes };
  return (await signerFor(key, service, region).sign(request, options)).headers.authorization;
}

async function aws({ respond, secret, server, key = newAwsKey(true) } = {}) {
  const made = await scene(respond, { secret: { value: materialOf(key), source, ...secret }, server });
  const { api, bot } = made;
  const call = async (target, { service = 'sts', as = PLACEHOLDERS, method = 'POST', headers, body, edit } = {}) => {
    const request = { method, ...partsOf(target), headers: { host: api.host, ...headers }, body };
    const signableHeaders = new Set(Object.keys(request.headers));
    const signed = (await signerFor(as, service).sign(request, { signableHeaders })).headers;
    if (edit) signed.authorization = edit(signed.authorization);
    return bot.request(api.url + target, { method, headers: Object.entries(signed).flat(), body });
  };
  const expectSigned = async (by = key, bytes = api.requests.at(-1).body) => {
    const seen = api.requests.at(-1);
    expect(seen.headers.authorization).toBe(await expectedFor({ ...seen, bytes }, by));
    expect(seen.headers['x-amz-security-token']).toBe(by.sessionToken);
  };
  return { ...made, key, call, expectSigned };
}

test("what arrives is signed as AWS's own signer would sign it, and the secret key goes nowhere", async () => {
  const { api, call, expectSigned, key, requests, home, logs } = await aws();
  for (const [target, init] of [
    ['/', { headers: { ...FORM, 'content-length': '24' }, body: 'Action=GetCallerIdentity' }],
    ['/model/a%3Ab/invoke', { service: 'bedrock', body: '{"prompt": "é; Action=AssumeRole"}' }],
    ['/a//b/?b=2&a-b=&a=2&a=1&c=%20%2B%C3%A9&bare', { service: 'execute-api', method: 'GET' }],
    ['/b/a/.././/%252F%20x', { service: 's3', method: 'DELETE', headers: { 'content-length': '0', 'x-a': 'a   b' } }],
    ['/b/k', { service: 's3', method: 'GET', headers: { 'accept-encoding': 'gzip, unheard-of' } }],
    ['/b/k', { service: 's3', method: 'PUT', headers: { expect: '100-continue' }, body: 'data' }],
    ['/b/k', { service: 's3', method: 'PUT', headers: { 'x-amz-content-sha256': 'UNSIGNED-PAYLOAD' }, body: 'data' }],
    ['/', { as: { ...PLACEHOLDERS, sessionToken: 'placeholder' } }],
  ]) {
    expect((await call(target, init)).text).toBe('ok');
    expect(api.requests.at(-1)).toMatchObject({ url: target, body: init.body ?? '' });
    await expectSigned();
  }
  const body = gzipSync('metrics');
  await call('/', { service: 'monitoring', headers: { ...FORM, 'content-encoding': 'gzip' }, body });
  await expectSigned(key, body);
  expect((await requests())[0].secrets).toEqual(['acme']);
  expect(JSON.stringify(api.requests)).not.toContain(key.secretAccessKey);
  for (const part of Object.values(key)) expect(holding(part, { ...filesIn(home), logs: logs.join() })).toEqual([]);
});

test('a named placeholder picks between two keys, and a rotation is seen by the next request', async () => {
  const { api, call, connect, admin, expectSigned } = await aws();
  const [second, third] = [newAwsKey(), newAwsKey()];
  await connect(api, { name: 'second', value: materialOf(second), source });
  const as = (accessKeyId) => ({ as: { ...PLACEHOLDERS, accessKeyId } });
  await call('/');
  await expectSigned();
  await call('/', as('placeholder-second'));
  await expectSigned(second);
  await admin('secret.rotate', { name: 'second', value: materialOf(third) });
  await call('/', as('placeholder-second'));
  await expectSigned(third);
  expect((await call('/', as('placeholder-other'))).refusal).toBe('credential_not_found');
});

test('the key goes into no slot, and a request that is not signed gets nothing', async () => {
  const { api, bot, admin } = await aws();
  expect((await bot.request(api.url, withPlaceholder)).refusal).toBe('slot_not_declared');
  await admin('secret.update', { name: 'acme', foreign: 'replace' });
  expect((await bot.request(api.url, { headers: { Authorization: newKey() } })).refusal).toBe('foreign_credential');
  await bot.request(api.url);
  expect(api.requests.map(({ headers }) => Object.keys(headers).sort())).toEqual([['connection', 'host']]);
  await expect(admin('secret.update', { name: 'acme', slots: [{ type: 'query', key: 'k' }] })).rejects.toThrow('signs');
});

test('an API key can go beside the signature, which covers it', async () => {
  const { api, call, connect, expectSigned } = await aws();
  const { key } = await connect(api, { name: 'gateway' });
  await call('/', { service: 'execute-api', headers: { 'x-api-key': 'placeholder' } });
  expect(api.requests[0].headers['x-api-key']).toBe(key);
  await expectSigned();
});

test("somebody else's key or token is refused, unless the secret passes or replaces it", async () => {
  const { api, bot, call, admin, expectSigned } = await aws();
  const as = newAwsKey();
  for (const reply of [
    await call('/', { as }),
    await call('/', { as: { ...PLACEHOLDERS, sessionToken: newKey() } }),
    await bot.request(`${api.url}/b/k?X-Amz-Credential=${as.accessKeyId}%2F`),
    await bot.request(`${api.url}/b/k?AWSAccessKeyId=${as.accessKeyId}`),
  ])
    expect(reply.refusal).toBe('foreign_credential');
  expect((await call(`/?X-Amz-Credential=${as.accessKeyId}`)).refusal).toBe('duplicate_slot');
  expect(api.requests).toEqual([]);
  await admin('secret.update', { name: 'acme', foreign: 'pass' });
  await call('/', { as });
  await expectSigned(as);
  await admin('secret.update', { name: 'acme', foreign: 'replace' });
  await call('/', { as });
  await expectSigned();
});

test('what cannot be signed is refused with the reason', async () => {
  const limits = { ...DEFAULT_LIMITS, bufferedBodyBytes: 100 };
  const { api, call } = await aws({ server: { limits }, secret: { paths: ['/b/*'] } });
  const hash = (value) => ({ service: 's3', method: 'PUT', headers: { 'x-amz-content-sha256': value } });
  for (const [init, reason, target = '/b/k'] of [
    [{ edit: (text) => text.replace('HMAC', 'ECDSA-P256') }, 'SigV4A'],
    [{ edit: () => 'AWS placeholder:c2ln' }, 'Version 4'],
    [{ edit: (text) => text.replace('host;', '') }, 'Host is not among'],
    [{ edit: (text) => text.replace('aws4_request', '') }, 'malformed'],
    [hash('STREAMING-AWS4-HMAC-SHA256-EVENTS'), 'event streams'],
    [{ service: 'transcribe', headers: { 'content-type': 'application/vnd.amazon.eventstream' } }, 'event streams'],
    [hash('other'), 'unknown form'],
    [{ body: 'x'.repeat(101) }, 'body_too_large'],
    [{ method: 'TRACE' }, 'trace_refused'],
    [{ service: 's3' }, 'ambiguous_path', '/b/../other/k'],
    [{ service: 's3' }, 'credential_not_found', '/other/k'],
  ])
    expect((await call(target, init)).text).toContain(reason);
  expect(api.requests).toEqual([]);
});

test('nothing is signed over cleartext, or for a host that has no key', async () => {
  const { bot, admin, connect } = await aws();
  const [plain, unbound] = [await mockApi(undefined, { secure: false }), await mockApi()];
  await connect(plain, { name: 'plain', value: materialOf(newAwsKey()), source });
  await allow(admin, unbound, { host: `*.localhost:${unbound.port}` });
  const refusalAt = async ({ host, url }) => {
    const { headers } = await signerFor(PLACEHOLDERS, 's3').sign({ method: 'GET', path: '/', headers: { host } });
    return (await bot.request(url, { headers: Object.entries(headers).flat() })).refusal;
  };
  expect(await refusalAt(plain)).toBe('cleartext_credential');
  expect(await refusalAt(unbound)).toBe('credential_not_found');
});

test('a presigned URL is signed again for five minutes, unless it has expired', async () => {
  const { api, bot, key } = await aws();
  const presign = (credentials, options) =>
    getSignedUrl(
      new S3(sdkSettings(bot, api, credentials)),
      new GetObjectCommand({ Bucket: 'b', Key: 'a b' }),
      options,
    );
  await bot.request(await presign(PLACEHOLDERS, { expiresIn: 604_800 }));
  const { query } = partsOf(api.requests[0].url);
  const expected = await presign(key, { expiresIn: 300, signingDate: dateOf(query['X-Amz-Date'][0]) });
  expect(query).toEqual(partsOf(expected).query);
  expect((await bot.request(await presign(PLACEHOLDERS, { signingDate: new Date(1e12) }))).text).toContain('expired');
});

test('calls that issue credentials are refused, however they are spelled', async () => {
  const { api, bot, call } = await aws();
  const form = (body, more) => ['/', { headers: FORM, body, ...more }];
  const unhashed = { ...FORM, 'x-amz-content-sha256': 'UNSIGNED-PAYLOAD' };
  for (const [target, init] of [
    form('Action=AssumeRole'),
    form('Action=GetCallerIdentity&Action=GetSessionToken&Action=GetCallerIdentity'),
    form('a=b;%41cTI%6fn=+get%46ederationtoken'),
    form('Operation=AssumeRoleOfTomorrow'),
    form('Action=AssumeRole', { service: 's3', headers: unhashed }),
    ['/any/path', { service: 'iam', method: 'PUT', body: 'Action=UploadSSHPublicKey' }],
    ['/?Action=GetCallerIdentity', { body: 'Action=AssumeRoot' }],
    ['/?Action=CreateAccessKey', { service: 'other', method: 'GET' }],
    [
      '/',
      { service: 'ecr', headers: { 'x-amz-target': 'AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken' } },
    ],
    ['/service/Any/operation/GetSessionToken', {}],
    ['/v1/authorization-%74oken?domain=d', { service: 'codeartifact' }],
    ['/?session', { service: 's3express', method: 'GET' }],
  ])
    expect((await call(target, init)).refusal, `${target} ${init.body}`).toBe('mints_credential');
  for (const headers of [
    { 'content-encoding': 'gzip' },
    { 'content-type': 'text/plain; charset=utf-16' },
    { 'x-amz-content-sha256': 'STREAMING-UNSIGNED-PAYLOAD-TRAILER' },
  ])
    expect((await call('/', { headers, body: 'unreadable' })).text).toContain('unclear which call');
  const unsigned = { method: 'POST', headers: FORM, body: 'Action=AssumeRoleWithWebIdentity' };
  expect((await bot.request(api.url, unsigned)).refusal).toBe('mints_credential');
  expect(api.requests).toEqual([]);
  expect((await call('/', { service: 'ecr', headers: { 'x-amz-target': 'Ecr.UploadLayerPart' } })).text).toBe('ok');
});

test('the operator can allow one such call by name, which takes the key again', async () => {
  const respond = (_, response) => response.end('<Response/>');
  const { api, bot, env, key, call, expectSigned } = await aws({ respond });
  const { fix } = JSON.parse((await call('/?Action=AssumeRole')).text);
  expect(fix).toBe('standin secret update acme --allow-action AssumeRole');
  expect((await cli(fix.split(' ').slice(1), { env })).code).toBe(1);
  expect((await cli(fix.split(' ').slice(1), { env, input: materialOf(key) })).code).toBe(0);
  const sts = new STS(sdkSettings(bot, api));
  await sts.assumeRole({ RoleArn: 'arn:aws:iam::123456789012:role/r', RoleSessionName: 'bot' });
  await expectSigned();
  await expect(sts.getSessionToken({})).rejects.toMatchObject({ $metadata: { httpStatusCode: 403 } });
});

test('an error that repeats the request, also in hex and in pieces, gives away neither key id nor token', async () => {
  const inHex = (text) => Buffer.from(text).toString('hex').match(/../g).join(' ');
  const respond = async ({ headers }, response) => {
    const echo = `${headers.authorization}\n${headers['x-amz-security-token']}\n`;
    const text = `${echo}${encodeURIComponent(echo)}<Bytes>${inHex(echo)} ${inHex(encodeURIComponent(echo))}</Bytes>`;
    for (const piece of text.match(/.{1,500}/gs))
      await new Promise((resolve) => response.write(piece, () => setTimeout(resolve, 5)));
    response.end();
  };
  const { call, key } = await aws({ respond });
  const { text } = await call('/');
  for (const part of [key.accessKeyId, key.sessionToken.slice(0, 12), key.sessionToken.slice(200, 212)])
    for (const spelling of [part, inHex(part)]) expect(text).not.toContain(spelling);
});

test.each([
  ['without', undefined],
  ['with', 'x-amz-checksum-crc32:AAAAAA=='],
])('signed chunks %s a trailer are chained anew from the real signature', async (_, trailer) => {
  const { api, bot, key } = await aws({ server: { limits: { ...DEFAULT_LIMITS, bufferedBodyBytes: 70_000 } } });
  for (const sizes of [[3], [], [32_768, 32_768, 32_768, 5]]) {
    const chunks = sizes.map((size) => Buffer.from(randomBytes(size).toString('hex')));
    await bot.request(`${api.url}/b/k`, await signedChunks(api, '/b/k', chunks, trailer));
    const { headers, body } = api.requests.at(-1);
    const expected = await signedChunks(api, '/b/k', chunks, trailer, key, dateOf(headers['x-amz-date']));
    expect(body).toBe(String(expected.body));
  }
  const large = await signedChunks(api, '/b/k', [Buffer.alloc(70_001)], trailer);
  expect((await bot.request(`${api.url}/b/k`, large)).refusal).toBe('body_too_large');
  const broken = await signedChunks(api, '/b/k', [Buffer.from('data')], trailer);
  broken.body.write('3');
  expect((await bot.request(`${api.url}/b/k`, broken)).refusal).toBe('malformed_body');
});

test('the command line takes the key as JSON, hands out both variables, and quotes no bad value', async () => {
  const env = { STANDIN_HOME: tempFolder() };
  const key = newAwsKey();
  const connect = (input) => cli(['connect', 'aws', '--host', 's3.acme.test', '--agent', 'bot'], { env, input });
  for (const input of [key.secretAccessKey, materialOf({ ...key, accessKeyId: 'a/b' }), materialOf(PLACEHOLDERS)]) {
    const { code, stderr } = await connect(input);
    expect([code, stderr.includes('access_key_id'), stderr.includes(key.secretAccessKey)]).toEqual([1, true, false]);
  }
  expect((await connect(materialOf(key))).stdout).toContain('it signs requests');
  expect(JSON.parse((await cli(['env', '--agent', 'bot', '--json'], { env })).stdout).data.env).toMatchObject({
    AWS_ACCESS_KEY_ID: 'placeholder-aws',
    AWS_SECRET_ACCESS_KEY: 'placeholder-aws',
  });
});

test.each([
  ['configure export-credentials', (fields) => ({ Version: 1, ...fields })],
  ['iam create-access-key', (fields) => ({ AccessKey: { UserName: 'bot', ...fields } })],
  ['sts assume-role', (fields) => ({ Credentials: fields, AssumedRoleUser: {} })],
])('what `aws %s` prints will do as a key', async (_, shape) => {
  const key = newAwsKey(true);
  const fields = { AccessKeyId: key.accessKeyId, SecretAccessKey: key.secretAccessKey, SessionToken: key.sessionToken };
  const { call, expectSigned } = await aws({ key, secret: { value: JSON.stringify(shape(fields), null, 4) } });
  await call('/', { headers: FORM, body: 'Action=GetCallerIdentity' });
  await expectSigned();
});
