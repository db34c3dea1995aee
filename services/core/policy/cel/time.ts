import { LRUCache } from 'lru-cache';
import { Duration, Timestamp, type Overloads } from './values.ts';

const MILLISECOND = 1_000_000n;
const SECOND = 1000n * MILLISECOND;
const DAY_MS = 86_400_000;
const UNITS = {
  ns: 1n,
  us: 1000n,
  ms: MILLISECOND,
  s: SECOND,
  m: 60n * SECOND,
  h: 3600n * SECOND,
};
const DURATION_PART = /(\d{1,20})(?:\.(\d{1,20}))?(ns|us|ms|s|m|h)/gy;
const RFC_3339 = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)$/;
const OFFSET = /^(?:GMT)?([+-]?)(\d\d):(\d\d)(?::(\d\d))?$/;

export function timestampOf(date: Date): Timestamp {
  return new Timestamp(BigInt(date.getTime()) * MILLISECOND);
}

function parseTimestamp(text: string): Timestamp {
  const [, clock, fraction = '', zone] = RFC_3339.exec(text) ?? [];
  const date = new Date(`${clock}${zone}`);
  // JavaScript reads February 30 as a day in March.
  if (Number.isNaN(date.getTime()) || !new Date(`${clock}Z`).toISOString().startsWith(`${clock}`))
    throw new RangeError('the text is no RFC 3339 timestamp');
  return new Timestamp(timestampOf(date).nanos + BigInt(fraction.padEnd(9, '0')));
}

function parseDuration(text: string): Duration {
  const unsigned = text.replace(/^[+-]/, '');
  if (unsigned === '' || unsigned.replaceAll(DURATION_PART, '') !== '')
    throw new RangeError('the text is no duration, such as 1h30m');
  let nanos = 0n;
  for (const [, whole, fraction = '', unit] of unsigned.matchAll(DURATION_PART)) {
    const scaled = BigInt(`${whole}${fraction}`) * UNITS[unit as keyof typeof UNITS];
    nanos += scaled / 10n ** BigInt(fraction.length);
  }
  return new Duration(text.startsWith('-') ? -nanos : nanos);
}

/** Division that rounds down before 1970 too. */
function whole({ nanos }: Timestamp, unit: bigint): bigint {
  return nanos / unit - (nanos % unit < 0n ? 1n : 0n);
}

/** Making one takes far longer than a decision. Bounded, as a caller may choose the zone. */
const zoneFormats = new LRUCache<string, Intl.DateTimeFormat>({
  max: 64,
  memoMethod: (timeZone) => new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' }),
});

/** A date whose UTC fields show the zone's clock, whatever this machine's own zone is. */
function clockIn(time: Timestamp, zone?: string): Date {
  const ms = Number(whole(time, MILLISECOND));
  if (zone === undefined) return new Date(ms);
  const offset = OFFSET.test(zone) ? zone : zoneFormats.memo(zone).format(ms).split(/\s/).at(-1);
  const [, sign, hours = 0, minutes = 0, seconds = 0] = OFFSET.exec(offset ?? '') ?? [];
  const offsetMs = (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)) * 1000;
  return new Date(sign === '-' ? ms - offsetMs : ms + offsetMs);
}

function field(read: (clock: Date) => number, unit?: bigint): Overloads {
  const ofTime = (time: Timestamp, zone?: string): bigint => BigInt(read(clockIn(time, zone)));
  return {
    timestamp: ofTime,
    'timestamp,string': ofTime,
    ...(unit && { duration: ({ nanos }: Duration) => nanos / unit }),
  };
}

export function epochSeconds(time: Timestamp): bigint {
  return whole(time, SECOND);
}

export const TIME_FUNCTIONS: Readonly<Record<string, Overloads>> = {
  timestamp: { string: parseTimestamp, int: (seconds: bigint) => new Timestamp(seconds * SECOND) },
  duration: { string: parseDuration },
  getFullYear: field((clock) => clock.getUTCFullYear()),
  getMonth: field((clock) => clock.getUTCMonth()),
  getDate: field((clock) => clock.getUTCDate()),
  getDayOfMonth: field((clock) => clock.getUTCDate() - 1),
  getDayOfWeek: field((clock) => clock.getUTCDay()),
  getDayOfYear: field((clock) => (clock.getTime() - new Date(clock).setUTCMonth(0, 1)) / DAY_MS),
  getHours: field((clock) => clock.getUTCHours(), UNITS.h),
  getMinutes: field((clock) => clock.getUTCMinutes(), UNITS.m),
  getSeconds: field((clock) => clock.getUTCSeconds(), UNITS.s),
  getMilliseconds: field((clock) => clock.getUTCMilliseconds()),
};
