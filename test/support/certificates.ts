// oxlint-disable-next-line import/no-unassigned-import -- the X.509 library needs it loaded first
import 'reflect-metadata';
import { createPrivateKey, KeyObject, webcrypto } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as x509 from '@peculiar/x509';
import { norngate, tempFolder } from './processes.ts';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

/** From `norngate svid`: the PEM texts, and the names of their files. */
export async function svidOf(stack, id, out = tempFolder()) {
  const { stderr } = await norngate(['svid', id, '--state-dir', stack.state, '--out', out]);
  if (stderr) throw new Error(stderr);
  const files = { cert: join(out, 'svid.pem'), key: join(out, 'svid-key.pem') };
  return { files, cert: readFileSync(files.cert), key: readFileSync(files.key) };
}

/** A certificate that `norngate svid` would not make, from the stack's CA unless it is `foreign`. */
export async function oddCertificate(
  stack,
  { names = [], subject = 'CN=odd', notAfter, isCa = false, foreign },
) {
  const read = (name) => readFileSync(join(stack.state, name), 'utf8');
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const caKey = createPrivateKey(read('ca-key.pem')).export({ format: 'der', type: 'pkcs8' });
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: new x509.X509Certificate(read('ca.pem')).subject,
    notBefore: new Date(Date.now() - 60_000),
    notAfter: notAfter ?? new Date(Date.now() + 3_600_000),
    publicKey: keys.publicKey,
    signingKey: foreign
      ? keys.privateKey
      : await webcrypto.subtle.importKey('pkcs8', caKey, ALGORITHM, false, ['sign']),
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(isCa),
      ...(isCa
        ? [
            new x509.KeyUsagesExtension(
              x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.digitalSignature,
            ),
          ]
        : []),
      new x509.SubjectAlternativeNameExtension(names.map(([type, value]) => ({ type, value }))),
    ],
  });
  return {
    cert: certificate.toString('pem'),
    key: KeyObject.from(keys.privateKey).export({ format: 'pem', type: 'pkcs8' }),
  };
}
