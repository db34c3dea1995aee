// All that a client must know beforehand.
export const BASE_PATH = '/api/v1/machine';
/** On the answer of discovery, which has no field for it. Every other call needs it. */
export const ENVIRONMENT_HEADER = 'x-norngate-environment';
