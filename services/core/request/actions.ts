export const ACTIONS = ['read', 'write', 'delete', 'execute'] as const;
export type Action = (typeof ACTIONS)[number];
