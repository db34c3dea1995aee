import { PassThrough, type Readable } from 'node:stream';
import {
  CoreV1Api,
  Exec,
  KubeConfig,
  Log,
  type V1Pod,
  type V1Status,
} from '@kubernetes/client-node';
import { UsageError } from '../../core/runtime/usage-error.ts';
import type { Adapter, Container, Process } from './adapter.ts';

const CHANNEL = { input: 0, resize: 4 };

/** By `kubeconfig`, or else by the pod's service account. Nothing else is tried. */
export function kubernetesAdapter(namespace: string, kubeconfig: string | undefined): Adapter {
  const config = new KubeConfig();
  if (kubeconfig) config.loadFromFile(kubeconfig);
  else if (process.env.KUBERNETES_SERVICE_HOST) config.loadFromCluster();
  else
    throw new UsageError(
      'Outside a cluster, set NORNGATE_RUNTIME_KUBECONFIG to a kubeconfig file.',
    );
  const api = config.makeApiClient(CoreV1Api);
  const placeOf = ({ name }: Container): [namespace: string, pod: string, container: string] => [
    namespace,
    ...(name.split('/') as [string, string]),
  ];

  return {
    async list(labels) {
      const labelSelector = Object.entries(labels)
        .map((pair) => pair.join('='))
        .join();
      return (await api.listNamespacedPod({ namespace, labelSelector })).items.flatMap(
        containersOf,
      );
    },

    async logs(container, { since, tail, follow }) {
      const output = new PassThrough();
      output.on('pipe', (source: Readable) => source.on('error', (error) => output.destroy(error)));
      // As text, since the library would leave out a zero and so ask for every line.
      const tailLines = String(tail) as unknown as number;
      const options = { follow, tailLines, sinceTime: since?.toISOString() };
      const request = await new Log(config).log(...placeOf(container), output, options);
      return output.once('close', () => request.abort());
    },

    start: (container, argv, tty) => start(new Exec(config), placeOf(container), argv, tty),
  };
}

/** A sidecar shares its pod with an application, so a container's name must say that it is ours. */
function containersOf({ metadata, spec, status }: V1Pod): Container[] {
  const sidecars = spec?.initContainers?.filter(({ restartPolicy }) => restartPolicy === 'Always');
  const statuses = [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])];
  return [...(spec?.containers ?? []), ...(sidecars ?? [])].map(({ name, image = '' }) => {
    const { state, ready = false } = statuses.find((each) => each.name === name) ?? {};
    return {
      id: `${metadata?.uid}.${name}`,
      name: `${metadata?.name}/${name}`,
      component: name,
      image,
      state: state?.running ? 'running' : state?.terminated ? 'exited' : 'pending',
      isRunning: state?.running !== undefined,
      isReady: ready,
      createdAt: metadata?.creationTimestamp,
    };
  });
}

async function start(
  exec: Exec,
  place: [string, string, string],
  argv: string[],
  tty: boolean,
): Promise<Process> {
  const output = new PassThrough();
  let ending: V1Status | undefined;
  // Input goes to the socket itself, which tells when it is written.
  const [errors, input] = tty ? [null, new PassThrough()] : [output, null];
  const socket = await exec.exec(...place, argv, output, errors, input, tty, (status) => {
    ending = status;
  });
  socket.on('message', () => output.writableNeedDrain && socket.pause());
  socket.on('close', () => ending ?? output.destroy(new Error('the connection broke')));
  output.on('drain', () => socket.resume()).once('close', () => socket.terminate());
  const send = (channel: number, bytes: Buffer): Promise<void> =>
    new Promise((resolve, reject) => {
      const message = Buffer.concat([Buffer.of(channel), bytes]);
      socket.send(message, (error) => (error ? reject(error) : resolve()));
    });
  return {
    output,
    write: (bytes) => send(CHANNEL.input, bytes),
    resize: ({ rows, columns }) =>
      send(CHANNEL.resize, Buffer.from(JSON.stringify({ Width: columns, Height: rows }))),
    async exitCode() {
      if (ending?.status === 'Success') return 0;
      const code = ending?.details?.causes?.find(({ reason }) => reason === 'ExitCode')?.message;
      // The status's own message may quote the command.
      if (!code) throw new Error(`the command did not run: ${ending?.reason}`);
      return Number(code);
    },
  };
}
