import { randomBytes } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { crc32 } from 'node:zlib';
import { GetObjectCommand, PutObjectCommand, S3 } from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { expect, test } from 'vitest';
import { materialOf, newAwsKey, sdkSettings, signedChunks } from '../support/aws.ts';
import { start } from '../support/cli.ts';
import { tempFolder } from '../support/fixtures.ts';
import { mockAuthority } from '../support/mock-api.ts';
import { freePorts } from '../support/ports.ts';
import { startStandin } from '../support/standin.ts';

/** `.ci/run` installs it. */
const WEED = fileURLToPath(new URL('../../.tools/seaweedfs/bin/weed', import.meta.url));
const Bucket = 'bucket';

/** SeaweedFS, which checks the signatures of requests and of chunks, and knows one key. */
async function s3Server({ accessKeyId: accessKey, secretAccessKey: secretKey }) {
  const folder = tempFolder();
  const file = (name, text) => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  const { cert, key } = await mockAuthority.tlsOptions('localhost');
  const identities = [{ name: 'owner', credentials: [{ accessKey, secretKey }], actions: ['Admin', 'Read', 'Write'] }];
  const listeners = ['s3', 'master', 'volume', 'filer'].flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);
  const ports = await freePorts(listeners.length);
  const flags = {
    ...Object.fromEntries(listeners.map((name, index) => [name, ports[index]])),
    dir: folder,
    ip: '127.0.0.1',
    'ip.bind': '127.0.0.1',
    'master.telemetry': false,
    'master.volumeSizeLimitMB': 64,
    'volume.max': 20,
    'volume.minFreeSpace': 0,
    'filer.localSocket': join(folder, 'filer.sock'),
    s3: true,
    's3.ip.bind': '127.0.0.1',
    's3.port.iceberg': 0,
    's3.localSocket': join(folder, 's3.sock'),
    's3.config': file('s3.json', JSON.stringify({ identities })),
    's3.cert.file': file('cert.pem', cert),
    's3.key.file': file('key.pem', key),
  };
  start(WEED, ['server', ...Object.entries(flags).map(([name, value]) => `-${name}=${value}`)], { cwd: folder });
  return { host: `localhost:${ports[0]}`, url: `https://localhost:${ports[0]}` };
}

// One test, since the server takes many seconds to start.
test.skipIf(!process.env.CI && !existsSync(WEED))(
  'the AWS SDK, with placeholders, works against an S3 server that checks signatures',
  { timeout: 180_000 },
  async () => {
    const key = newAwsKey();
    const api = await s3Server(key);
    const standin = await startStandin();
    const { bot } = await standin.connect(api, { value: materialOf(key), source: { kind: 'aws' } });
    const { placeholders } = await standin.admin('agent.access', { agent: 'bot' });
    const settings = sdkSettings(bot, api, {
      accessKeyId: placeholders.AWS_ACCESS_KEY_ID,
      secretAccessKey: placeholders.AWS_SECRET_ACCESS_KEY,
    });
    const s3 = new S3(settings);
    // Unlike S3, SeaweedFS stores an upload's `aws-chunked` as the object's Content-Encoding.
    const get = (Key) => s3.getObject({ Bucket, Key, ResponseContentEncoding: 'identity' });
    const read = async (Key) => Buffer.from(await (await get(Key)).Body.transformToByteArray());
    await expect.poll(() => s3.createBucket({ Bucket }), { timeout: 120_000, interval: 500 }).toBeTruthy();

    const keys = ['a..b/.c', "sp ace+(1)!*'&=@,;$.txt", 'ünï/çödé ☃', '100%/%2F%41?#'];
    for (const Key of keys) {
      await s3.putObject({ Bucket, Key, Body: Key, Metadata: { note: 'two  spaces' } });
      expect(String(await read(Key))).toBe(Key);
    }
    const listed = await s3.listObjectsV2({ Bucket, Prefix: 'sp ace+' });
    expect(listed.Contents.map(({ Key }) => Key)).toEqual([keys[1]]);
    await s3.putObject({ Bucket, Key: 'empty', Body: '' });
    await s3.copyObject({ Bucket, Key: 'copy', CopySource: `${Bucket}/empty` });
    await s3.deleteObjects({ Bucket, Delete: { Objects: [{ Key: 'empty' }] } });
    await s3.deleteObject({ Bucket, Key: 'copy' });

    // Over the limit for buffered bodies: with its hash, as a stream with a checksum trailer, and as a part.
    const large = randomBytes(9 * 1024 * 1024);
    const pieces = Array.from({ length: 144 }, (_, index) => large.subarray(index * 65_536, (index + 1) * 65_536));
    await s3.putObject({ Bucket, Key: 'hashed', Body: large });
    await s3.putObject({ Bucket, Key: 'streamed', Body: Readable.from(pieces), ContentLength: large.length });
    const upload = {
      Bucket,
      Key: 'parts',
      UploadId: (await s3.createMultipartUpload({ Bucket, Key: 'parts' })).UploadId,
    };
    const { ETag } = await s3.uploadPart({ ...upload, PartNumber: 1, Body: large });
    await s3.completeMultipartUpload({ ...upload, MultipartUpload: { Parts: [{ ETag, PartNumber: 1 }] } });

    const checksum = Buffer.alloc(4);
    checksum.writeUInt32BE(crc32(large));
    for (const [Key, trailer] of [['chunks'], ['trailer', `x-amz-checksum-crc32:${checksum.toString('base64')}`]]) {
      const path = `/${Bucket}/${Key}`;
      const reply = await bot.request(api.url + path, await signedChunks(api, path, pieces, trailer));
      expect(reply, reply.text).toMatchObject({ status: 200 });
    }
    for (const Key of ['hashed', 'streamed', 'parts', 'chunks', 'trailer'])
      expect((await read(Key)).equals(large), Key).toBe(true);

    const presigner = new S3({ ...settings, requestChecksumCalculation: 'WHEN_REQUIRED' });
    const object = { Bucket, Key: 'pre signed' };
    const put = await getSignedUrl(presigner, new PutObjectCommand(object));
    expect((await bot.request(put, { method: 'PUT', body: 'by URL' })).status).toBe(200);
    expect((await bot.request(await getSignedUrl(presigner, new GetObjectCommand(object)))).text).toBe('by URL');

    // The server does check.
    await standin.admin('secret.rotate', {
      name: 'acme',
      value: materialOf({ ...key, secretAccessKey: 'x'.repeat(40) }),
    });
    await expect(read('hashed')).rejects.toMatchObject({ name: 'SignatureDoesNotMatch' });
  },
);
