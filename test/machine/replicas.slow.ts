import { describe } from '@jest/globals';
import { executionCases } from './executions.cases.ts';
import { suspensionCases } from './suspension.cases.ts';
import { world } from './world.ts';

const shared = world({ replicas: 2 });

describe('suspension', () => suspensionCases(shared));
describe('executions', () => executionCases(shared));
