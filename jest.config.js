export default {
  roots: ['<rootDir>/test'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': '@swc/jest' },
  globalSetup: '<rootDir>/test/support/fetch-parts.js',
  // Each file runs a whole stack, and mostly waits.
  maxWorkers: 2,
  testTimeout: 150_000,
};
