// oxlint-disable-next-line import/no-unassigned-import -- the X.509 library needs it loaded first
import 'reflect-metadata';
import { createPrivateKey, KeyObject, webcrypto } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { basename, join } from 'node:path';
import * as x509 from '@peculiar/x509';
import { replaceFile } from '../../core/runtime/replace-file.ts';
import type { TlsFiles } from '../../core/runtime/tls-files.ts';
import type { StateFolder } from './state-folder.ts';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY_MS = 86_400_000;
const CA_DAYS = 3650;
const SERVER_DAYS = 365;
const SVID_DAYS = 30;

type Pair = Omit<TlsFiles, 'ca'>;

/** A new server certificate from the state folder's development CA, which is made on first use. */
export async function certify(
  state: StateFolder,
  name: string,
  hosts: readonly string[],
): Promise<Required<TlsFiles>> {
  if (!existsSync(state.path('ca.pem'))) await createAuthority(state);
  const names = [...new Set(hosts.map((host) => host.replaceAll(/[[\]]/g, '')))];
  const pair = await issue(state.path(), state.path(name), SERVER_DAYS, [
    new x509.SubjectAlternativeNameExtension(
      names.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value })),
    ),
    new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
  ]);
  return { ...pair, ca: state.path('ca.pem') };
}

/** An X.509 SVID, in `<stem>.pem` and `<stem>-key.pem`. */
export function issueSvid(stateFolder: string, spiffeId: string, stem: string): Promise<Pair> {
  const { serverAuth, clientAuth } = x509.ExtendedKeyUsage;
  return issue(stateFolder, stem, SVID_DAYS, [
    new x509.SubjectAlternativeNameExtension([{ type: 'url', value: spiffeId }]),
    new x509.ExtendedKeyUsageExtension([serverAuth, clientAuth]),
  ]);
}

async function issue(
  stateFolder: string,
  stem: string,
  days: number,
  extensions: readonly x509.Extension[],
): Promise<Pair> {
  const ca = new x509.X509Certificate(readFileSync(join(stateFolder, 'ca.pem'), 'utf8'));
  const caKey = createPrivateKey(readFileSync(join(stateFolder, 'ca-key.pem'))).export({
    format: 'der',
    type: 'pkcs8',
  });
  const keys = await newKeys();
  const certificate = await x509.X509CertificateGenerator.create({
    subject: `CN=NornGate ${basename(stem)}`,
    issuer: ca.subject,
    ...validFor(days),
    publicKey: keys.publicKey,
    signingKey: await webcrypto.subtle.importKey('pkcs8', caKey, ALGORITHM, false, ['sign']),
    signingAlgorithm: ALGORITHM,
    extensions: [
      ...extensions,
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      await x509.AuthorityKeyIdentifierExtension.create(ca.publicKey),
    ],
  });
  return save(stem, certificate, keys);
}

async function createAuthority(state: StateFolder): Promise<void> {
  const keys = await newKeys();
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: 'CN=NornGate development CA',
    ...validFor(CA_DAYS),
    keys,
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  save(state.path('ca'), certificate, keys);
}

function newKeys(): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
}

function validFor(days: number): { notBefore: Date; notAfter: Date } {
  return {
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + days * DAY_MS),
  };
}

function save(
  stem: string,
  certificate: x509.X509Certificate,
  keys: webcrypto.CryptoKeyPair,
): Pair {
  const pem = KeyObject.from(keys.privateKey).export({ format: 'pem', type: 'pkcs8' });
  return {
    key: replaceFile(`${stem}-key.pem`, pem.toString(), 0o600),
    cert: replaceFile(`${stem}.pem`, `${certificate.toString('pem')}\n`),
  };
}
