import type { JsonObject } from '../../../core/json/json.ts';
import { basePathOf, type Credential } from '../openapi/server.ts';

export interface Resource {
  readonly type: string;
  readonly path: string | readonly string[];
  readonly params?: Readonly<Record<string, string>>;
  readonly query?: readonly string[];
  readonly stream?: { readonly maxDuration: string };
  readonly schema?: JsonObject;
}

/** A request that the API takes. There is one for each method of each resource. */
export interface Sample {
  readonly type: string;
  readonly method: string;
  readonly path: string;
  readonly fitsEmptyBody: () => boolean;
}

/** What `init` knows of the API behind the gate. */
export interface Api {
  readonly upstream: string | undefined;
  readonly credential: Credential | undefined;
  readonly resources: readonly Resource[];
  readonly samples: readonly Sample[];
  /** Places in its document, by reason. Absent without a document. */
  readonly leftOut?: ReadonlyMap<string, ReadonlySet<string>>;
}

export function undescribedApi(upstream: URL | undefined): Api {
  const base = upstream ? basePathOf(upstream) : '';
  const type = 'anything';
  return {
    upstream: upstream?.origin,
    credential: { prefix: 'Bearer ' },
    resources: [{ type, path: [base || '/', `${base}/{path*}`] }],
    samples: ['GET', 'POST', 'DELETE'].map((method) => ({
      type,
      method,
      path: encodeURI(`${base}/things/1`),
      fitsEmptyBody: () => true,
    })),
  };
}
