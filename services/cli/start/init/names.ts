export const CONFIG_FILE = 'norngate.yaml';
export const CASES_FILE = 'norngate.test.yaml';
export const SCHEMA_FILE = 'norngate.schema.json';
export const LEFT_OUT_FILE = 'norngate.left-out.txt';
export const TOKEN_SECRET = 'api-token';
export const CA_SECRET = 'api-ca';
/** Stands in the token's file until its owner replaces it, so that a stack can start. */
export const PLACEHOLDER = 'replace-with-the-token-of-the-api';
