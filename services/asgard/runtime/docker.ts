// Docker's API, which Podman also serves.
import { PassThrough, pipeline, type Readable, type Transform } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import Docker from 'dockerode';
import type { Adapter, Container } from './adapter.ts';
import { withoutFrames } from './docker-frames.ts';

const COMPONENT_LABEL = 'app.kubernetes.io/component';
const EXIT_POLL = { pauseMs: 20, tries: 250 };

export function dockerAdapter(socketPath: string): Adapter {
  // The rest keeps DOCKER_HOST from leading elsewhere.
  const docker = new Docker({ socketPath, host: undefined, port: undefined, protocol: 'http' });
  return {
    async list(labels) {
      const label = Object.entries(labels).map((pair) => pair.join('='));
      return (await docker.listContainers({ all: true, filters: { label } })).map(toContainer);
    },

    async logs({ id }, { since, tail, follow }) {
      const { Config } = await docker.getContainer(id).inspect();
      const from = since && { since: Math.max(0, since.getTime() / 1000).toFixed(3) };
      const output = outputFor(Config.Tty);
      const closed = new AbortController();
      // dockerode's own call would read a log that is not followed into memory.
      const answer = promisify(docker.modem.dial.bind(docker.modem))({
        abortSignal: closed.signal,
        path: `/containers/${id}/logs?`,
        method: 'GET',
        isStream: true,
        statusCodes: { 200: true },
        options: { stdout: true, stderr: true, tail, follow, ...from },
      });
      // Not awaited: Podman answers only with the first line.
      answer.then(
        (source) => pipeline(source as Readable, output, () => {}),
        (error: Error) => output.destroy(error),
      );
      return output.once('close', () => closed.abort());
    },

    async start({ id }, argv, tty) {
      const streams = { AttachStdin: tty, AttachStdout: true, AttachStderr: true };
      const exec = await docker.getContainer(id).exec({ Cmd: argv, Tty: tty, ...streams });
      const socket = await exec.start({ hijack: true, stdin: tty, Tty: tty });
      return {
        output: pipeline(socket, outputFor(tty), () => {}).once('close', () => socket.destroy()),
        write: (bytes) =>
          new Promise((resolve, reject) => {
            socket.write(bytes, (error) => (error ? reject(error) : resolve()));
          }),
        async resize({ rows, columns }) {
          await exec.resize({ h: rows, w: columns }).catch((error: { statusCode?: number }) => {
            // Podman's word for success.
            if (error.statusCode !== 201) throw error;
          });
        },
        exitCode: () => exitCodeOf(exec),
      };
    },
  };
}

function toContainer(info: Docker.ContainerInfo): Container {
  const health = /\((healthy|unhealthy|health: starting)\)/.exec(info.Status)?.[1];
  return {
    id: info.Id,
    name: info.Names[0]?.replace(/^\//, '') ?? info.Id,
    component: info.Labels[COMPONENT_LABEL] ?? '',
    image: info.Image,
    state: info.State,
    isRunning: info.State === 'running',
    isReady: health === undefined ? undefined : health === 'healthy',
    createdAt: new Date(info.Created * 1000),
  };
}

function outputFor(tty: boolean): Transform {
  return tty ? new PassThrough() : withoutFrames();
}

/** The output may end a moment before the runtime has the code. */
async function exitCodeOf(exec: Docker.Exec): Promise<number> {
  for (let tries = 0; tries < EXIT_POLL.tries; tries++) {
    const { Running, ExitCode } = await exec.inspect();
    if (!Running && ExitCode !== null && ExitCode >= 0) return ExitCode;
    await sleep(EXIT_POLL.pauseMs);
  }
  throw new Error('the output ended, but the process has no exit code');
}
