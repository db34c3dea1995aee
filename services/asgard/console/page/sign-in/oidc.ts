// The authorization code flow with PKCE.
import * as oauth from 'oauth4webapi';
import type { SignInIssuer } from '../../bundle.ts';
import { replaceAddress } from '../route.ts';

const ISSUER_MS = 10_000;
const STORAGE_KEY = 'norngate-sign-in';
const REDIRECT_URI = `${location.origin}/`;

/** All that outlives the page, and only until the issuer sends the browser back. None of it is a token. */
interface Begun {
  readonly issuer: string;
  readonly state: string;
  readonly verifier: string;
  readonly hash: string;
}

export const ISSUERS = JSON.parse(
  decodeURIComponent(
    document.querySelector<HTMLMetaElement>('meta[name=issuers]')?.content ?? '[]',
  ),
) as SignInIssuer[];

export async function beginSignIn(issuer: SignInIssuer): Promise<void> {
  const { authorization_endpoint: endpoint = '' } = await discover(issuer);
  const url = new URL(endpoint);
  if (![new URL(issuer.url).protocol, 'https:'].includes(url.protocol))
    throw new Error(`The sign-in page of ${issuer.name} is not on HTTPS. Tell its operator.`);
  const [state, verifier] = [oauth.generateRandomState(), oauth.generateRandomCodeVerifier()];
  const parameters = {
    response_type: 'code',
    client_id: issuer.clientId,
    redirect_uri: REDIRECT_URI,
    scope: issuer.scopes.join(' '),
    state,
    code_challenge: await oauth.calculatePKCECodeChallenge(verifier),
    code_challenge_method: 'S256',
  };
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
  const begun: Begun = { issuer: issuer.name, state, verifier, hash: location.hash };
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(begun));
  location.assign(url);
}

export function isBackFromIssuer(): boolean {
  return new URLSearchParams(location.search).has('state');
}

/** Gives the token, and returns to the address at which the sign-in began. */
export async function finishSignIn(): Promise<string> {
  const answer = new URLSearchParams(location.search);
  const begun = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? 'null') as Begun | null;
  sessionStorage.removeItem(STORAGE_KEY);
  replaceAddress(begun?.hash ?? '');
  const issuer = ISSUERS.find(({ name }) => name === begun?.issuer);
  if (!begun || !issuer) throw new Error('That sign-in did not begin in this tab. Sign in again.');
  // All share one redirect URI, so one could pass the browser on to another and be given its code.
  if (ISSUERS.length > 1 && !answer.get('iss'))
    throw new Error(
      `The answer does not name its issuer. Have the operator of ${issuer.name} turn on "iss" (RFC 9207).`,
    );
  const server = await discover(issuer);
  const client = { client_id: issuer.clientId };
  try {
    const response = await oauth.authorizationCodeGrantRequest(
      server,
      client,
      oauth.None(),
      oauth.validateAuthResponse(server, client, answer, begun.state),
      REDIRECT_URI,
      begun.verifier,
      optionsFor(issuer),
    );
    const tokens = await oauth.processAuthorizationCodeResponse(server, client, response);
    // Asgard can verify only a JWT, and some issuers' access tokens are opaque.
    const isJwt = tokens.access_token.split('.').length === 3;
    return isJwt ? tokens.access_token : (tokens.id_token ?? tokens.access_token);
  } catch (cause) {
    const { error, message } = cause as Error & { error?: string };
    throw new Error(`${issuer.name} did not sign you in: ${error ?? message}. Try again.`, {
      cause,
    });
  }
}

async function discover(issuer: SignInIssuer): Promise<oauth.AuthorizationServer> {
  try {
    const url = new URL(issuer.url);
    const response = await oauth.discoveryRequest(url, optionsFor(issuer));
    // As for the gates, a final slash makes no difference.
    const { issuer: spelled } = (await response.clone().json()) as { issuer: string };
    const isSame = spelled.replace(/\/$/, '') === issuer.url.replace(/\/$/, '');
    return await oauth.processDiscoveryResponse(isSame ? new URL(spelled) : url, response);
  } catch (cause) {
    const advice = `Try again, or have its operator allow calls from ${location.origin}.`;
    throw new Error(`${issuer.name} cannot be reached. ${advice}`, { cause });
  }
}

/** The configuration takes plain HTTP on loopback only. */
function optionsFor({
  url,
}: SignInIssuer): oauth.DiscoveryRequestOptions & oauth.TokenEndpointRequestOptions {
  return {
    signal: AbortSignal.timeout(ISSUER_MS),
    [oauth.allowInsecureRequests]: url.startsWith('http:'),
  };
}
