import { expect, test } from 'vitest';
import { secretPartOf } from '../../src/credentials/signing-key.ts';
import { newRsaKey } from '../support/jwt.ts';

const { pem } = newRsaKey('pkcs1');

test.each([
  ['as it is', pem],
  ['with CRLF', pem.replaceAll('\n', '\r\n')],
  ['below a note', `Bag Attributes\n    friendlyName: deploy-key\n${pem}`],
])('the secret part of a PEM file %s is the lines of its key', (_, text) => {
  expect(secretPartOf(text).reveal()).toBe(pem.split('\n').slice(1, -2).join('\n'));
});
