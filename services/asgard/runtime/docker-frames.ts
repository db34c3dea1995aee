import { Transform } from 'node:stream';

const HEAD_BYTES = 8;

/**
 * Without a tty, Docker puts a head with a length before each piece of output. This drops the heads.
 * dockerode's own reader recurses for each piece, and cannot be slowed down.
 */
export function withoutFrames(): Transform {
  let head = Buffer.alloc(0);
  let remaining = 0;
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      const pieces: Buffer[] = [];
      for (let at = 0; at < chunk.length;) {
        const piece = chunk.subarray(at, at + (remaining || HEAD_BYTES - head.length));
        at += piece.length;
        if (remaining > 0) {
          remaining -= piece.length;
          pieces.push(piece);
        } else if ((head = Buffer.concat([head, piece])).length === HEAD_BYTES) {
          remaining = head.readUInt32BE(4);
          head = Buffer.alloc(0);
        }
      }
      done(null, pieces.length > 0 ? Buffer.concat(pieces) : undefined);
    },
  });
}
