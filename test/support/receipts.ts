// An outsider's checks. They share no code with the product.
import { createHash } from 'node:crypto';
import canonicalize from 'canonicalize';
import nacl from 'tweetnacl';

const bytes = (text, encoding) => Uint8Array.from(Buffer.from(text, encoding));

export function verifiesWithTweetnacl({ sig, ...signed }, { keys }) {
  const { x } = keys.find(({ keyId }) => keyId === signed.keyId);
  return nacl.sign.detached.verify(
    bytes(canonicalize(signed)),
    bytes(sig.replace('ed25519:', ''), 'hex'),
    bytes(x, 'base64url'),
  );
}

export function leafHash(record) {
  return `sha256:${createHash('sha256').update('\0').update(canonicalize(record)).digest('hex')}`;
}
