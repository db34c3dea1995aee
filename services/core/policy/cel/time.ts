// The library reads a timestamp's fields through this machine's zone, and errs where that shifts.
import {
  celFunc,
  celMethod,
  CelScalar,
  objectType,
  type CelFunc,
  type CelValue,
} from '@bufbuild/cel';
import { DurationSchema, TimestampSchema } from '@bufbuild/protobuf/wkt';
import { LRUCache } from 'lru-cache';

const { DYN, INT, STRING } = CelScalar;
const TIMESTAMP = objectType(TimestampSchema);
const DAY_MS = 86_400_000;
const OFFSET = /^(?:GMT)?([+-]?)(\d\d):(\d\d)(?::(\d\d))?$/;

/** Making one takes far longer than a decision. Bounded, as a caller may choose the zone. */
const zoneFormats = new LRUCache<string, Intl.DateTimeFormat>({
  max: 64,
  memoMethod: (timeZone) => new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' }),
});

export function isRealDate(text: string): boolean {
  const clock = text.slice(0, 19);
  return new Date(`${clock}Z`).toJSON() === `${clock}.000Z`;
}

function refuse(): never {
  throw new TypeError('an int and a duration do not convert');
}

/** `read` gets a date whose UTC fields show the zone's clock. */
function field(name: string, read: (clock: Date) => number): CelFunc[] {
  function method(this: CelValue<typeof TIMESTAMP>, zone = '00:00'): bigint {
    const ms = Number(this.message.seconds) * 1000 + Math.floor(this.message.nanos / 1e6);
    const offset = OFFSET.test(zone) ? zone : zoneFormats.memo(zone).format(ms).split(/\s/).at(-1);
    const [, sign, hours = 0, minutes = 0, seconds = 0] = OFFSET.exec(offset ?? '') ?? [];
    const offsetMs = (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)) * 1000;
    return BigInt(read(new Date(sign === '-' ? ms - offsetMs : ms + offsetMs)));
  }
  return [
    celMethod(name, TIMESTAMP, [], INT, method),
    celMethod(name, TIMESTAMP, [STRING], INT, method),
  ];
}

export const TIME_FUNCTIONS = [
  // The library's own additions to CEL, which dyn() would carry past the checker.
  celFunc('duration', [INT], DYN, refuse),
  celFunc('int', [objectType(DurationSchema)], DYN, refuse),
  field('getFullYear', (clock) => clock.getUTCFullYear()),
  field('getMonth', (clock) => clock.getUTCMonth()),
  field('getDate', (clock) => clock.getUTCDate()),
  field('getDayOfMonth', (clock) => clock.getUTCDate() - 1),
  field('getDayOfWeek', (clock) => clock.getUTCDay()),
  field('getDayOfYear', (clock) => (clock.getTime() - new Date(clock).setUTCMonth(0, 1)) / DAY_MS),
  field('getHours', (clock) => clock.getUTCHours()),
  field('getMinutes', (clock) => clock.getUTCMinutes()),
  field('getSeconds', (clock) => clock.getUTCSeconds()),
  field('getMilliseconds', (clock) => clock.getUTCMilliseconds()),
].flat();
