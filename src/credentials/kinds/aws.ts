import * as z from 'zod';
import { mayIssue } from '../../inject/aws/issuing.ts';
import { echoesOf, readAwsKey } from '../../inject/aws/key.ts';
import type { SourceKind } from '../kind.ts';

const settings = z.strictObject({
  kind: z.literal('aws'),
  allowActions: z
    .array(z.string().refine(mayIssue, 'not a call that is refused for issuing a credential, such as AssumeRole'))
    .max(64)
    .default([]),
});

/** An access key. It goes into no slot: requests that an SDK signed with a placeholder are signed again with it. */
export const aws: SourceKind<z.output<typeof settings>> = {
  settings,
  env: ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY'],
  secretsIn: (material) => echoesOf(readAwsKey(material)),
  signer: (material, { allowActions }) => ({ key: readAwsKey(material), allowActions }),
};
