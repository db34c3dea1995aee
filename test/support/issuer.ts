import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { SignJWT } from 'jose';
import Provider from 'oidc-provider';
import { send } from './http.ts';
import { listen } from './upstream.ts';

export function newSigningKey(kid = randomUUID()) {
  const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  return { kid, privateKey, publicKey, jwk: { ...privateKey.export({ format: 'jwk' }), kid } };
}

/** A real OpenID provider. `clients` maps each client's id to the claims that its tokens get. */
export async function startIssuer(clients = {}) {
  let handle;
  const server = createServer((request, response) => {
    if (request.url === '/jwks') issuer.fetches++;
    if (issuer.isDown) request.socket.destroy();
    else void handle(request, response);
  });
  const url = `http://127.0.0.1:${await listen(server)}`;
  const issuer = {
    url,
    keys: [],
    fetches: 0,
    isDown: false,
    /** The first key signs. */
    publish(...keys) {
      issuer.keys = keys;
      handle = provider(url, keys, clients).callback();
    },
    async tokenOf(client) {
      const { json } = await send(url, '/token', {
        method: 'POST',
        headers: { 'content-type': 'application/x-www-form-urlencoded' },
        auth: `${client}:secret`,
        body: 'grant_type=client_credentials',
      });
      return json.access_token;
    },
    /** For tokens that the provider itself would not issue. */
    sign(claims, { key = issuer.keys[0], header } = {}) {
      const exp = Math.floor(Date.now() / 1000) + 600;
      return new SignJWT({ iss: url, aud: 'norngate', sub: 'someone', exp, ...claims })
        .setProtectedHeader({ alg: 'RS256', kid: key.kid, ...header })
        .sign(key.privateKey);
    },
  };
  issuer.publish(newSigningKey());
  return issuer;
}

function provider(url, keys, clients) {
  return new Provider(url, {
    jwks: { keys: keys.map(({ jwk }) => jwk) },
    // JWT access tokens are not stored.
    adapter: class {
      async find() {}
    },
    cookies: { keys: ['unused'] },
    ttl: { ClientCredentials: 600 },
    clients: Object.keys(clients).map((id) => ({
      client_id: id,
      client_secret: 'secret',
      grant_types: ['client_credentials'],
      response_types: [],
      redirect_uris: [],
    })),
    extraTokenClaims: (_context, { clientId }) => clients[clientId],
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      resourceIndicators: {
        defaultResource: () => 'urn:norngate',
        getResourceServerInfo: () => ({
          scope: '',
          audience: 'norngate',
          accessTokenFormat: 'jwt',
          jwt: { sign: { alg: 'RS256', kid: keys[0].kid } },
        }),
      },
    },
  });
}
