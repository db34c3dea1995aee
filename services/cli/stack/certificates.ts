// oxlint-disable-next-line import/no-unassigned-import -- the X.509 library needs it loaded first
import 'reflect-metadata';
import { createPrivateKey, KeyObject, webcrypto } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';
import type { StateFolder } from './state-folder.ts';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY_MS = 86_400_000;
const CA_DAYS = 3650;
const SERVER_DAYS = 365;

/** The names of PEM files. */
export interface Certified {
  readonly cert: string;
  readonly key: string;
  readonly ca: string;
}

/** A new server certificate from the state folder's development CA, which is made on first use. */
export async function certify(
  state: StateFolder,
  name: string,
  hosts: readonly string[],
): Promise<Certified> {
  if (!existsSync(state.path('ca.pem'))) await createAuthority(state);
  const ca = new x509.X509Certificate(readFileSync(state.path('ca.pem'), 'utf8'));
  const caKey = createPrivateKey(readFileSync(state.path('ca-key.pem'))).export({
    format: 'der',
    type: 'pkcs8',
  });
  const keys = await newKeys();
  const names = [...new Set(hosts.map((host) => host.replaceAll(/[[\]]/g, '')))];
  const certificate = await x509.X509CertificateGenerator.create({
    subject: `CN=NornGate ${name}`,
    issuer: ca.subject,
    ...validFor(SERVER_DAYS),
    publicKey: keys.publicKey,
    signingKey: await webcrypto.subtle.importKey('pkcs8', caKey, ALGORITHM, false, ['sign']),
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.SubjectAlternativeNameExtension(
        names.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value })),
      ),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      await x509.AuthorityKeyIdentifierExtension.create(ca.publicKey),
    ],
  });
  return { ...save(state, name, certificate, keys), ca: state.path('ca.pem') };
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
  save(state, 'ca', certificate, keys);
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
  state: StateFolder,
  name: string,
  certificate: x509.X509Certificate,
  keys: webcrypto.CryptoKeyPair,
): Omit<Certified, 'ca'> {
  const pem = KeyObject.from(keys.privateKey).export({ format: 'pem', type: 'pkcs8' });
  return {
    key: state.write(`${name}-key.pem`, pem.toString()),
    cert: state.write(`${name}.pem`, `${certificate.toString('pem')}\n`),
  };
}
