import { z } from 'zod';
import { controlEntry } from '../../core/ledger/record.ts';
import { seesTenant, unknown } from '../installation.ts';
import { defineOperation } from './operation.ts';
import { principal, tenantOf } from './principal-suspend.ts';

export const principalResume = defineOperation({
  id: 'principal.resume',
  description: 'Let a suspended principal call again',
  safety: 'mutating',
  roles: ['norngate:editor', 'norngate:admin'],
  input: z.strictObject({ principal }),
  async run({ journal, snapshots, suspensions }, { principal: name }, { caller, trail }) {
    await suspensions.refresh();
    // It may have left the configuration since.
    const tenant =
      tenantOf(snapshots.current.directory, name) ?? suspensions.byPrincipal.get(name)?.tenant;
    if (tenant === undefined || !seesTenant(caller, tenant)) throw unknown('principal');
    const entry = controlEntry({ ...trail, tenant, resource: `principal:${name}` }, 'resumed');
    await journal.move('resume', { name }, { locks: [`suspension/${name}`], entry });
    await suspensions.refresh();
    return { principal: name, suspended: false };
  },
});
