import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';
import MemoryAdapter from 'oidc-provider/lib/adapters/memory_adapter.js';
import { newSigningKey } from '../support/issuer.ts';
import { listen } from '../support/upstream.ts';

const LOGIN_PAGE =
  '<form method="post"><label>Name <input name="name"></label><button>Log in</button></form>';

/** A real OpenID provider with one public client, which must use PKCE. `groups` is by account. */
export async function startLoginIssuer(groups) {
  let provider;
  const server = createServer((request, response) => {
    if (!request.url.startsWith('/interaction/')) void provider.callback()(request, response);
    else if (request.method === 'POST') void logIn(provider, request, response);
    else response.setHeader('content-type', 'text/html').end(LOGIN_PAGE);
  });
  const url = `http://127.0.0.1:${await listen(server)}`;
  const key = newSigningKey();
  const issuer = {
    url,
    key,
    /** The access tokens that it has given out. */
    tokens: [],
    /** Asgard's address is known only once it runs. */
    register(origin) {
      provider = new Provider(url, settings(origin, key, groups));
      provider.on('grant.success', ({ body }) => issuer.tokens.push(body.access_token));
    },
  };
  return issuer;
}

async function logIn(provider, request, response) {
  const accountId = new URLSearchParams(await text(request)).get('name');
  const grant = new provider.Grant({ accountId, clientId: 'console' });
  grant.addOIDCScope('openid');
  grant.addResourceScope('urn:norngate', 'norngate');
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

function settings(origin, key, groups) {
  const models = ['AccessToken', 'IdToken', 'Interaction', 'Session', 'Grant'];
  return {
    jwks: { keys: [key.jwk] },
    // The provider warns of this very class.
    adapter: class extends MemoryAdapter {},
    cookies: { keys: ['of-the-tests'] },
    ttl: Object.fromEntries(models.map((model) => [model, 600])),
    clients: [
      { client_id: 'console', token_endpoint_auth_method: 'none', redirect_uris: [`${origin}/`] },
    ],
    pkce: { required: () => true },
    clientBasedCORS: (_context, from) => from === origin,
    findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ sub }) }),
    extraTokenClaims: (_context, { accountId }) => ({ groups: groups[accountId] }),
    features: {
      devInteractions: { enabled: false },
      resourceIndicators: {
        defaultResource: () => 'urn:norngate',
        useGrantedResource: () => true,
        getResourceServerInfo: () => ({
          scope: 'norngate',
          audience: 'norngate',
          accessTokenFormat: 'jwt',
        }),
      },
    },
  };
}
