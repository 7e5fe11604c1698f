import { createHash, createHmac, randomBytes } from 'node:crypto';
import https from 'node:https';
import { SignatureV4 } from '@smithy/signature-v4';
import { onTestFinished } from 'vitest';

process.env.AWS_EC2_METADATA_DISABLED = 'true';
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

const REGION = 'us-east-1';
export const PLACEHOLDERS = { accessKeyId: 'placeholder', secretAccessKey: 'placeholder' };

export const newAwsKey = (temporary = false) => ({
  accessKeyId: `${temporary ? 'ASIA' : 'AKIA'}${randomBytes(8).toString('hex').toUpperCase()}`,
  secretAccessKey: randomBytes(30).toString('base64'),
  sessionToken: temporary ? `${randomBytes(300).toString('base64')}+/==` : undefined,
});

export const materialOf = ({ accessKeyId, secretAccessKey, sessionToken }) =>
  JSON.stringify({ access_key_id: accessKeyId, secret_access_key: secretAccessKey, session_token: sessionToken });

export const sha256 = (data) => createHash('sha256').update(data).digest('hex');

class Sha256 {
  constructor(secret) {
    this.hash = secret ? createHmac('sha256', secret) : createHash('sha256');
  }
  update(data) {
    this.hash.update(data);
  }
  async digest() {
    return this.hash.digest();
  }
}

/** AWS's own signer. Like boto3, it sends no x-amz-content-sha256 unless it is given one. */
export const signerFor = (credentials, service, region = REGION) =>
  new SignatureV4({
    credentials,
    service,
    region,
    sha256: Sha256,
    uriEscapePath: service !== 's3',
    applyChecksum: false,
  });

/** Settings for an SDK client whose every connection is a tunnel of this agent's. */
export function sdkSettings(bot, api, credentials = PLACEHOLDERS) {
  const httpsAgent = new https.Agent({ keepAlive: true });
  httpsAgent.createConnection = (_options, done) => void bot.tls(api.host).then((socket) => done(null, socket), done);
  onTestFinished(() => httpsAgent.destroy());
  return {
    credentials,
    region: REGION,
    endpoint: api.url,
    forcePathStyle: true,
    maxAttempts: 1,
    defaultsMode: 'standard',
    requestHandler: { httpsAgent },
  };
}

/** A PUT with signed chunks, as the Java SDK and minio-go send it. The JavaScript SDK signs none. */
export async function signedChunks(api, path, chunks, trailer, credentials = PLACEHOLDERS, signingDate = new Date()) {
  const signer = signerFor(credentials, 's3');
  const frame = async (seed, sign) => {
    const parts = [];
    let previous = seed;
    for (const chunk of [...chunks, Buffer.alloc(0)]) {
      previous = await sign('PAYLOAD', previous, sha256(''), sha256(chunk));
      parts.push(`${chunk.length.toString(16)};chunk-signature=${previous}\r\n`, chunk, chunk.length ? '\r\n' : '');
    }
    if (trailer)
      parts.push(
        `${trailer}\r\nx-amz-trailer-signature:${await sign('TRAILER', previous, sha256(`${trailer}\n`))}\r\n`,
      );
    return Buffer.concat([...parts, '\r\n'].map((part) => Buffer.from(part)));
  };
  const headers = {
    host: api.host,
    'content-encoding': 'aws-chunked',
    'content-length': String((await frame('', () => sha256(''))).length),
    'x-amz-content-sha256': `STREAMING-AWS4-HMAC-SHA256-PAYLOAD${trailer ? '-TRAILER' : ''}`,
    'x-amz-decoded-content-length': String(Buffer.concat(chunks).length),
    ...(trailer && { 'x-amz-trailer': trailer.split(':')[0] }),
  };
  const signed = await signer.sign({ method: 'PUT', path, headers }, { signingDate });
  const time = signed.headers['x-amz-date'];
  const body = await frame(signed.headers.authorization.slice(-64), (what, ...lines) =>
    signer.sign(
      [`AWS4-HMAC-SHA256-${what}`, time, `${time.slice(0, 8)}/${REGION}/s3/aws4_request`, ...lines].join('\n'),
      {
        signingDate,
      },
    ),
  );
  return { method: 'PUT', headers: Object.entries(signed.headers).flat(), body };
}
