import { describe } from '@jest/globals';
import { boundaryCases } from './boundary.cases.ts';
import { operationCases } from './operations.cases.ts';
import { projectionCases } from './projections.cases.ts';
import { world } from './world.ts';

const shared = world();

describe('the boundary', () => boundaryCases(shared));
describe('HTTP, the command line and MCP', () => projectionCases(shared));
describe('the operations', () => operationCases(shared));
