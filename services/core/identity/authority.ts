// A certificate authority in two files: a bundle, and the key of the one in it that signs.
// oxlint-disable-next-line import/no-unassigned-import -- the X.509 library needs it loaded first
import 'reflect-metadata';
import { createPrivateKey, KeyObject, randomBytes, webcrypto, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import * as x509 from '@peculiar/x509';
import { replaceFile } from '../runtime/replace-file.ts';
import type { TlsFiles } from '../runtime/tls-files.ts';
import { UsageError } from '../runtime/usage-error.ts';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY_MS = 86_400_000;
const CA_DAYS = 3650;
const SERVER_DAYS = 365;
const SVID_DAYS = 30;
/** Each adds a certificate to every handshake. */
const MAX_EARLIER = 32;

export type Pair = Omit<TlsFiles, 'ca'>;
export type AuthorityFiles = Readonly<Record<'bundle' | 'key', string>>;

interface Signer {
  readonly subject: string;
  readonly publicKey: x509.PublicKey | webcrypto.CryptoKey;
  readonly privateKey: webcrypto.CryptoKey;
}

interface Authority extends Signer {
  readonly bundle: readonly string[];
  /** Each is an authority, signed by the one before it. They are kept in the key's file. */
  readonly links: readonly string[];
}

export async function issueServer(
  authority: AuthorityFiles,
  files: Pair,
  names: readonly x509.JsonGeneralName[],
): Promise<void> {
  await issue(await load(authority), files, SERVER_DAYS, [
    new x509.SubjectAlternativeNameExtension([...names]),
    new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
  ]);
}

export async function issueSvid(
  authority: AuthorityFiles,
  files: Pair,
  spiffeId: string,
): Promise<void> {
  const { serverAuth, clientAuth } = x509.ExtendedKeyUsage;
  await issue(await load(authority), files, SVID_DAYS, [
    new x509.SubjectAlternativeNameExtension([{ type: 'url', value: spiffeId }]),
    new x509.ExtendedKeyUsageExtension([serverAuth, clientAuth]),
  ]);
}

export function createAuthority(files: AuthorityFiles): Promise<void> {
  return succeed(files, undefined);
}

/**
 * Checks the files, and gives the function that replaces the authority and the server's certificate.
 * The old key is then gone. What it signed stays good, and clients with the old bundle still connect.
 */
export async function prepareRotation(
  files: AuthorityFiles,
  server: Pair,
): Promise<() => Promise<void>> {
  const earlier = await load(files);
  const certificate = new x509.X509Certificate(readFileSync(server.cert, 'utf8'));
  const names = certificate.getExtension(x509.SubjectAlternativeNameExtension)?.names.toJSON();
  return async () => {
    await succeed(files, earlier);
    await issueServer(files, server, names ?? []);
  };
}

async function succeed(files: AuthorityFiles, earlier: Authority | undefined): Promise<void> {
  const keys = await newKeys();
  const next = { ...keys, subject: `CN=NornGate CA ${randomBytes(4).toString('hex')}` };
  const signedBy = async (signer: Signer): Promise<string> =>
    sign(signer, next, CA_DAYS, [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ]);
  const bundle = [await signedBy(next), ...(earlier?.bundle.slice(0, MAX_EARLIER) ?? [])];
  const links = earlier ? [await signedBy(earlier), ...earlier.links].slice(0, MAX_EARLIER) : [];
  // The bundle first: it then holds the key's certificate, whichever key a reader finds.
  replaceFile(files.bundle, bundle.join(''));
  replaceFile(files.key, [pemOf(keys), ...links].join(''), 0o600);
}

async function issue(
  authority: Authority,
  files: Pair,
  days: number,
  extensions: readonly x509.Extension[],
): Promise<void> {
  const keys = await newKeys();
  const certificate = await sign(authority, { ...keys, subject: 'CN=NornGate' }, days, [
    ...extensions,
    new x509.BasicConstraintsExtension(false, undefined, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
  ]);
  replaceFile(files.key, pemOf(keys), 0o600);
  replaceFile(files.cert, [certificate, ...authority.links].join(''));
}

async function load(files: AuthorityFiles): Promise<Authority> {
  const text = readFileSync(files.key, 'utf8');
  const key = createPrivateKey(text);
  const bundle = certificatesIn(readFileSync(files.bundle, 'utf8'));
  const own = bundle.find((pem) => new X509Certificate(pem).checkPrivateKey(key));
  if (!own) throw new UsageError(`${files.key} is the key of no authority in ${files.bundle}.`);
  const { subject, publicKey } = new x509.X509Certificate(own);
  const der = key.export({ format: 'der', type: 'pkcs8' });
  const privateKey = await webcrypto.subtle.importKey('pkcs8', der, ALGORITHM, false, ['sign']);
  return { subject, publicKey, privateKey, bundle, links: certificatesIn(text) };
}

async function sign(
  signer: Signer,
  { subject, publicKey }: Signer,
  days: number,
  extensions: readonly x509.Extension[],
): Promise<string> {
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: signer.subject,
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + days * DAY_MS),
    publicKey,
    signingKey: signer.privateKey,
    signingAlgorithm: ALGORITHM,
    extensions: [
      ...extensions,
      await x509.AuthorityKeyIdentifierExtension.create(signer.publicKey),
    ],
  });
  return `${certificate.toString('pem')}\n`;
}

function certificatesIn(text: string): string[] {
  const pems = text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  return pems.map((pem) => `${pem}\n`);
}

function newKeys(): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
}

function pemOf({ privateKey }: webcrypto.CryptoKeyPair): string {
  return KeyObject.from(privateKey).export({ format: 'pem', type: 'pkcs8' }).toString();
}
