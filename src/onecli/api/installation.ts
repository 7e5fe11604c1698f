import { unmappable } from '../patterns.ts';
import { settingsIn } from '../settings.ts';
import { type Endpoints, ok } from './endpoint.ts';

const SKILL = `---
name: onecli-gateway
description: How to call outside APIs from here. Use it whenever a task needs a service that wants a key or a sign-in.
---

# Calling APIs through Standin

Your HTTPS requests go through a proxy that holds the keys. Call the real URL, and send the word \`placeholder\` where the key belongs:

    curl -s https://api.github.com/user -H 'Authorization: Bearer placeholder'

\`curl -s http://standin.internal/services\` lists what you can use.

A refusal is JSON with \`error\`, \`message\` and \`fix\`. If it has a \`connect_url\`, give the user that link, and try again once they say it is done. Never ask for a key in the chat, and do not work around a refusal.
`;

function refuseKey(): never {
  throw unmappable('The API key is shown only by the command that issues it.', 'Run: standin onecli enable');
}

export const INSTALLATION_ENDPOINTS: Endpoints = {
  'GET /user': ({ state }) =>
    ok({
      id: 'standin',
      email: 'operator@standin.internal',
      name: 'Standin',
      createdAt: settingsIn(state()).key?.createdAt,
    }),
  'GET /user/api-key': refuseKey,
  'POST /user/api-key/regenerate': refuseKey,
  'GET /gateway/ca': ({ visit }) => ({ status: 200, type: 'application/x-pem-file', body: visit.core.caCertificate }),
  'GET /skill/gateway': () => ({ status: 200, type: 'text/markdown; charset=utf-8', body: SKILL }),
};
