import { describe, test } from 'vitest';
import { CLIENTS } from './clients.ts';
import { expectSwap } from './swap.ts';

describe('under standin run', () => {
  for (const client of CLIENTS.filter(({ run }) => run === 'yes')) {
    test(`${client.name} sends the key and never sees it, when its connections are captured`, () =>
      expectSwap(client, 'captured'));

    test(`${client.name} sends the key and never sees it, when the proxy variables apply to the host`, () =>
      expectSwap(client, 'proxied'));
  }

  for (const client of CLIENTS.filter(({ run }) => run === 'no')) {
    test.fails(`${client.name} does not work yet`, () => expectSwap(client, 'proxied'));
  }
});
