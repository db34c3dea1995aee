// What the build, the router and the page agree on.

/** In the package. */
export const BUNDLE_FOLDER = 'dist/services/asgard/console/bundle';
export const BUNDLE_PATH = '/console';

/** An issuer that people can sign in with. The page is told of these before anyone has. */
export interface SignInIssuer {
  readonly name: string;
  readonly url: string;
  readonly clientId: string;
  readonly scopes: readonly string[];
}
