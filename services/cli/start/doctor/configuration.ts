import type { Snapshot } from '../../../core/config/snapshot.ts';
import type { Deployment } from './deployment.ts';
import { fault, needed, ok, orOk, warning, type Check, type Finding } from './finding.ts';

export function configurationChecks(deployment: Deployment): Check[] {
  return [
    {
      name: 'configuration',
      run: () => compareWithFiles(deployment),
      mend: 'Correct it. "norngate config validate" checks it offline.',
    },
    {
      name: 'safeguards',
      run: async () => safeguards(await deployment.snapshot()),
      mend: 'Mend the configuration first.',
    },
  ];
}

async function compareWithFiles(deployment: Deployment): Promise<Finding> {
  const { config } = deployment.places;
  const { hash } = needed(deployment.fromFiles(), "the configuration's files", 'Give --config.');
  const inForce = (await deployment.inForce())?.hash ?? (await deployment.freshRecord()).snapshot;
  if (inForce === hash) return ok(`${config} is in force, as ${hash}.`);
  return fault(
    `${config} is ${hash}, but ${inForce} is in force.`,
    `See what differs with "norngate config plan ${config}", then run "config apply".`,
  );
}

function safeguards({ ingress, tenants, rules, directory }: Snapshot): Finding[] {
  const approvals = rules.flatMap(({ name, approval }) =>
    approval ? [{ name, ...approval }] : [],
  );
  const fromTokens = [...directory.issuers.values()].flatMap(({ roleMap }) =>
    [...roleMap.values()].flat(),
  );
  const unmet = approvals.filter(({ approvers, quorum }) => {
    const approves = (role: string): boolean => approvers.includes(role);
    const holders = [...directory.byName.values()].filter(({ roles }) => roles.some(approves));
    return holders.length < quorum && !fromTokens.some(approves);
  });
  const without = (field: 'rateLimit' | 'approvalBudget'): string =>
    [...tenants].flatMap(([name, tenant]) => (tenant[field] ? [] : [name])).join(', ');
  const unlimited = ingress.rateLimit ? '' : without('rateLimit');
  const unbudgeted = approvals.length > 0 ? without('approvalBudget') : '';
  return orOk(
    [
      !ingress.allowlist && warning('Any address may call.', 'Set ingress.allowlist.'),
      unlimited !== '' &&
        warning(`No rate limit holds for ${unlimited}.`, 'Set ingress.rateLimit.'),
      unbudgeted !== '' &&
        warning(
          `Agents of ${unbudgeted} may ask for approvals without end.`,
          "Set the tenant's approvalBudget.",
        ),
      ...unmet.map(({ name, approvers }) =>
        warning(
          `Too few principals can approve what the rule "${name}" holds.`,
          `Give more of them one of these roles: ${approvers.join(', ')}.`,
        ),
      ),
    ],
    'There is an allowlist and a rate limit, and every approval has a budget and approvers.',
  );
}
