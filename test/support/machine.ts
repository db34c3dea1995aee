// A client of the machine interface that knows only the address of discovery, and checks all it gets.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { expect } from '@jest/globals';
import { eventsIn, expectAnswer, expectHeaders } from './contract.ts';
import { reply } from './http.ts';

const DISCOVERY = { href: '/api/v1/machine/discovery', method: 'GET' };

export function machineClient(origin, ca, bearer) {
  // It lets go of an idle connection before the server does.
  const agent = new Agent({ keepAlive: true, timeout: 1000 });
  let known;
  const discover = () =>
    (known ??= call('discovery').then(({ json, headers }) => ({
      ...json,
      environment: headers['x-norngate-environment'],
    })));

  /** By a binding's name. A stream is given as soon as it is admitted, and fills as it comes. */
  async function call(name, { id, query = '', as = 'admin', body, headers, ...options } = {}) {
    const { href, method, protocol } =
      name === 'discovery' ? DISCOVERY : (await discover()).http[name];
    const outgoing = request(origin, {
      path: href.replace(/\{\w+\}/, id) + query,
      method,
      ca: readFileSync(ca),
      agent,
      headers: { ...(as && { authorization: bearer(as) }), ...headers },
      ...options,
    });
    const bytes = typeof body === 'object' && !Buffer.isBuffer(body) ? JSON.stringify(body) : body;
    const [response] = await once(outgoing.end(bytes), 'response');
    outgoing.on('error', () => {});
    if (protocol && response.statusCode === 200) return streamOf(name, id, protocol, response);
    const answer = reply(response.statusCode, response.headers, await buffer(response));
    expectAnswer(name, answer);
    return answer;
  }

  async function submit(id, input, { context, ...options } = {}) {
    const sent = { environment: (await discover()).environment, ...context };
    const answer = await call('execute', {
      body: { operation_id: id, context: sent, input },
      ...options,
    });
    if (answer.status === 202) {
      expect(answer.json).toMatchObject({ operation_id: id, context: sent });
      expect(answer.headers.location).toBe(
        (await discover()).http.execution.href.replace(/\{\w+\}/, answer.json.execution_id),
      );
    }
    return answer;
  }

  /** Waits for the last event, and then fetches the execution. */
  async function finish(id, options) {
    const { events } = await (await call('execution_events', { ...options, id })).ended;
    const { json: execution } = await call('execution', { ...options, id });
    const { operation_id, actor, context, state } = execution;
    for (const event of events) expect(event).toMatchObject({ operation_id, actor, context });
    expect(events.at(-1)).toMatchObject({ state, kind: `operation.${state}` });
    return { events, execution };
  }

  return {
    discover,
    call,
    submit,
    finish,
    /** `json` is the result with `status` 200, or has the `error`. A failure after admission is 202. */
    async operate(id, input, { context, ...options } = {}) {
      const admitted = await submit(id, input, { context, ...options });
      if (admitted.status !== 202) return admitted;
      const { events, execution } = await finish(admitted.json.execution_id, options);
      const { state, result, error } = execution;
      const [status, json] = state === 'succeeded' ? [200, result] : [202, { error }];
      const { requestId } = admitted;
      return { status, json, text: JSON.stringify(json), requestId, events, execution };
    },
  };
}

function streamOf(name, id, protocol, response) {
  expectHeaders(response, protocol === 'sse' ? 'text/event-stream' : 'text/plain; charset=utf-8');
  const stream = {
    status: 200,
    headers: response.headers,
    requestId: response.headers['x-norngate-request-id'],
    response,
    text: '',
    get events() {
      return eventsIn(name, id, stream.text);
    },
    close: () => response.destroy(),
    /** `isWhole` is false if the connection broke. */
    ended: new Promise((resolve) =>
      response.on('close', () => resolve(Object.assign(stream, { isWhole: response.complete }))),
    ),
  };
  response.setEncoding('utf8').on('error', () => {});
  response.on('data', (text) => (stream.text += text));
  return stream;
}
