import { once } from 'node:events';
import { createServer } from 'node:http';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { LOOPBACK, randomPort } from '../../services/cli/stack/ports.ts';

const TOKENS = 100;

/** Serves discovery and one RS256 key, and gives tokens for as many subjects. */
export async function startIssuer(): Promise<{ url: string; tokens: string[] }> {
  const port = await randomPort();
  const url = `http://${LOOPBACK}:${port}`;
  const { publicKey, privateKey } = await generateKeyPair('RS256');
  const answer = JSON.stringify({ issuer: url, jwks_uri: url, keys: [await exportJWK(publicKey)] });
  const server = createServer((_request, response) => response.end(answer));
  await once(server.listen(port, LOOPBACK).unref(), 'listening');
  const tokens = Array.from({ length: TOKENS }, (_, at) =>
    new SignJWT({ iss: url, aud: 'bench', sub: `agent-${at}`, groups: ['agents'] })
      .setProtectedHeader({ alg: 'RS256' })
      .setExpirationTime('1h')
      .sign(privateKey),
  );
  return { url, tokens: await Promise.all(tokens) };
}
