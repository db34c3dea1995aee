import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { expectFault } from '../support/contract.ts';
import { startAsgard } from '../support/remote.ts';
import { times, until } from '../support/wait.ts';
import { openTerminal } from './explorer.ts';

/** `world` has its members once the tests run. */
export function terminalCases(world, { admin, running, expectNothingLeft }) {
  const terminal = (options, on = world.replicas) => openTerminal(on, world.gate, options);
  const attached = async (options, on) => (await terminal(options, on)).attached();

  test('takes input, Ctrl-C and a new size through either replica, and gives its exit code', async () => {
    const shell = await terminal({
      command: ['sh', '-c', 'stty size; exec sh', 'private-argument'],
    });
    expect(shell.opened).toMatchObject({
      status: 201,
      json: { kind: 'exec', resource_id: world.gate },
    });
    await shell.type('echo early-$((6 * 7)) # private-input\n');
    await shell.attached();
    await shell.shows('24 80');
    await shell.shows('early-42');
    await shell.next({ kind: 'resize', rows: 40, columns: 132 });
    await shell.type('stty size; sleep 600\n');
    await shell.shows('40 132');
    await running('sleep 600');
    await shell.type('\x03');
    await shell.type('echo status-$?\n');
    await shell.shows('status-130');
    await shell.type('exit 7\n');
    expect(await shell.last()).toMatchObject({ kind: 'terminal.exit', exit_code: 7 });
    expectFault(await shell.close(), 'conflict', 'terminal_closed', 404);
    await expectNothingLeft();

    const { records } = (await world.stack.asgard('/v1/audit?limit=1000')).json;
    expect(records).toContainEqual(
      expect.objectContaining({ action: 'terminal.open', resource: `container:${world.gate}` }),
    );
    const kept = [
      records,
      readFileSync(`${world.stack.state}/logs/asgard.log`, 'utf8'),
      world.replicas[1].running.stdout,
    ];
    expect(JSON.stringify(kept)).not.toContain('private-');
    expect(
      await world.stack.sql(
        'select from terminal_input union all select from sessions where sealed_command is not null',
      ),
    ).toEqual([]);
  });

  test('passes every byte both ways, in chunks of at most 16 KiB', async () => {
    const raw = await attached({
      command: ['sh', '-c', 'stty raw -echo; printf ready; head -c 49152'],
    });
    await raw.shows('ready');
    const bytes = Buffer.from(Array.from({ length: 16_384 }, (_, at) => at % 256));
    for (let count = 0; count < 3; count++) await raw.type(bytes);
    expect((await raw.last()).exit_code).toBe(0);
    expect(raw.bytes.equals(Buffer.concat([Buffer.from('ready'), bytes, bytes, bytes]))).toBe(true);
  });

  test('has one attachment, one owner and exact sequence numbers', async () => {
    const shell = await terminal({ as: await admin('owner') });
    expectFault(
      await shell.attach({ headers: { 'last-event-id': '0' } }),
      'conflict',
      'terminal_attached',
      409,
    );
    const attachments = await times(6, () => shell.attach());
    expect(attachments.map(({ status }) => status).toSorted((a, b) => a - b)).toEqual([
      200, 409, 409, 409, 409, 409,
    ]);
    shell.stream = attachments.find(({ status }) => status === 200);

    const input = { kind: 'input', data: btoa('echo once-$((1 + 1))\n') };
    const as = await admin('another');
    for (const answer of [
      await shell.attach({ as }),
      await shell.frame({ sequence: 1, ...input }, { as }),
      await shell.close({ as }),
    ])
      expectFault(answer, 'policy_denied', 'stream_actor_mismatch', 403);
    const demoted = await shell.close({ as: await admin('owner', { groups: [] }) });
    expectFault(demoted, 'policy_denied', 'tenant_permission_denied', 403);
    for (const sequence of [0, 2])
      expectFault(await shell.frame({ sequence, ...input }), 'conflict', 'sequence_wrong', 409);
    for (const frame of [
      { kind: 'input', data: '' },
      { kind: 'input', data: 'not base64' },
      { kind: 'input', data: Buffer.alloc(16_385).toString('base64') },
      { ...input, rows: 1, columns: 1 },
      { kind: 'resize', rows: 513, columns: 1 },
    ]) {
      expectFault(
        await shell.frame({ sequence: 1, ...frame }),
        'validation_failed',
        'input_invalid',
        400,
      );
    }
    const rivals = await times(6, () => shell.frame({ sequence: 1, ...input }));
    expect(rivals.filter(({ status }) => status === 204)).toHaveLength(1);
    await shell.frame({ sequence: 2, kind: 'input', data: btoa('exit\n') });
    expect((await shell.last()).exit_code).toBe(0);
    expect(shell.bytes.toString().match(/once-2/g)).toHaveLength(1);
  });

  test.each([
    ['its client hangs up', (shell) => shell.stream.close()],
    ['it is closed', async (shell) => expect((await shell.close()).status).toBe(204)],
    [
      'its owner is suspended',
      () => world.stack.operate('principal.suspend', { principal: 'corp:acme:leaver' }),
    ],
  ])('leaves no process and claims no exit when %s', async (_name, leave) => {
    const shell = await attached({ as: await admin('leaver') });
    await shell.type("trap '' HUP TERM; setsid sleep 601 & env -i /bin/sleep 602 & sleep 603\n");
    await Promise.all(['sleep 601', '/bin/sleep 602', 'sleep 603'].map(running));
    await leave(shell);
    expect((await shell.last()).kind).toBe('terminal.output');
    await expectNothingLeft();
  });

  test('ends with the token that opened it', async () => {
    const exp = Math.floor(Date.now() / 1000) + 4;
    const shell = await terminal({ as: await admin('brief', { exp }) });
    shell.stream = await shell.attach({ as: await admin('brief') });
    expect((await shell.last()).kind).not.toBe('terminal.exit');
    expect(Math.abs(Date.now() - exp * 1000)).toBeLessThan(2000);
    await expectNothingLeft();
  });

  test('is closed by input that cannot be written, which is not sent again', async () => {
    const shell = await attached();
    process.kill(world.podman.service.pid, 'SIGSTOP');
    const resize = { sequence: 1, kind: 'resize', rows: 1, columns: 1 };
    const answer = await shell
      .frame(resize)
      .finally(() => process.kill(world.podman.service.pid, 'SIGCONT'));
    expectFault(answer, 'conflict', 'write_failed', 409);
    expectFault(await shell.frame(resize), 'conflict', 'terminal_closed', 404);
    await expectNothingLeft();
  });

  test('is one of four for its actor and sixteen in all, on all replicas, and waits ten seconds', async () => {
    const actors = await times(5, (at) => admin(`actor-${at}`));
    const openedAt = Date.now();
    const open = (as, count) => times(count, (at) => terminal({ as }, [world.replicas[at % 2]]));
    const admitted = (terminals) => terminals.flat().filter(({ opened }) => opened.status === 201);
    const first = await open(actors[0], 6);
    expect(admitted(first)).toHaveLength(4);
    expectFault(first.find(({ id }) => !id).opened, 'conflict', 'at_capacity', 429);
    expect(admitted(await Promise.all(actors.slice(1).map((as) => open(as, 4))))).toHaveLength(12);
    await admitted(first)[0].close();
    expect(admitted(await open(actors[0], 2))).toHaveLength(1);

    await until(async () => (await admitted(first)[1].attach({ as: actors[1] })).status === 404);
    expect(Date.now() - openedAt).toBeGreaterThan(9500);
    await until(async () => (await world.stack.sql('select from sessions')).length === 0);
    await expectNothingLeft();
  });

  test.each(['SIGTERM', 'SIGKILL'])('leaves no process when its Asgard gets %s', async (signal) => {
    const doomed = await startAsgard(world.stack, world.env);
    const shell = await attached({ command: ['sleep', '604'] }, [doomed]);
    await running('sleep 604');
    await doomed.running.stop(signal);
    expect((await shell.last()).kind).toBe('terminal.ready');
    await expectNothingLeft(signal === 'SIGKILL' ? 20_000 : 1000);
  });
}
