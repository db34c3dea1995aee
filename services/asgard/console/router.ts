// The console's files. They need no credential, and leave no record.
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { extname } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Router } from 'express';
import { packageFile } from '../../core/runtime/package-file.ts';
import type { Asgard } from '../asgard.ts';
import { BUNDLE_FOLDER, BUNDLE_PATH, type SignInIssuer } from './bundle.ts';

export function consoleRouter({ snapshots }: Asgard): Router {
  const router = Router({ caseSensitive: true, strict: true });
  const names = readdirSync(packageFile(BUNDLE_FOLDER));
  for (const name of names) {
    const plain = readFileSync(packageFile(BUNDLE_FOLDER, name));
    let zipped: Buffer | undefined;
    router.get(`${BUNDLE_PATH}/${name}`, (request, response) => {
      // Each name holds a hash of its content.
      response.set('cache-control', 'public, max-age=31536000, immutable');
      response.type(extname(name)).vary('accept-encoding');
      if (request.acceptsEncodings('gzip'))
        response.set('content-encoding', 'gzip').send((zipped ??= gzipSync(plain)));
      else response.send(plain);
    });
  }
  router.get('/', (_request, response) => {
    // With an unreadable configuration, the admin's key must still get in.
    const all = snapshots.isReadable ? [...snapshots.current.directory.issuers.values()] : [];
    const issuers = all.flatMap(({ name, url, console: client }) =>
      client ? [{ name, url, ...client }] : [],
    );
    const nonce = randomBytes(16).toString('base64');
    response.set({
      'content-security-policy': securityPolicy(issuers, nonce),
      'cross-origin-opener-policy': 'same-origin',
      'referrer-policy': 'same-origin',
    });
    response.type('html').send(page(names, issuers, nonce));
  });
  return router;
}

/** The nonce is for the style sheets that xterm.js writes. */
function securityPolicy(issuers: readonly SignInIssuer[], nonce: string): string {
  return [
    "default-src 'none'",
    "script-src 'self'",
    `style-src 'self' 'nonce-${nonce}'`,
    "img-src 'self'",
    ["connect-src 'self'", ...issuers.map(({ url }) => new URL(url).origin)].join(' '),
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join('; ');
}

function page(names: readonly string[], issuers: readonly SignInIssuer[], nonce: string): string {
  const file = (start: string, extension: string): string =>
    `${BUNDLE_PATH}/${names.find((name) => name.startsWith(`${start}-`) && name.endsWith(extension))}`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta name="issuers" content="${encodeURIComponent(JSON.stringify(issuers))}">
<title>NornGate</title>
<link rel="icon" href="${file('icon', '.svg')}">
<link rel="stylesheet" href="${file('style', '.css')}" nonce="${nonce}">
<script type="module" src="${file('main', '.js')}"></script>
</head>
<body><noscript>The console needs JavaScript. Turn it on, or use the norngate command.</noscript></body>
</html>
`;
}
