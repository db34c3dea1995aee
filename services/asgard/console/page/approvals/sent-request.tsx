import type { VNode } from 'preact';
import { canonicalJson } from '../../../../core/json/canonical-json.ts';
import { isJsonObject } from '../../../../core/json/json.ts';
import { readStrictJson } from '../../../../core/json/strict-json.ts';
import type { ShownApproval } from '../../../calls/approvals.ts';
import { Block, LongText } from '../parts/text.tsx';

/** A body with more is shown only as it was sent. */
const MAX_FIELDS = 50;

type Request = ShownApproval['request'];

/** All of it can be read: the approval is for these very bytes. */
export function SentRequest({
  of: request,
  hasPreview,
}: {
  of: Request;
  hasPreview: boolean;
}): VNode {
  const { method, path, query, headers = {}, body, bodyEncoding } = request;
  if (!method)
    return (
      <p class="notice plain">
        Only its approvers and auditors see the request, unless it was erased.
      </p>
    );
  const fields = hasPreview ? [] : fieldsOf(request);
  const head = [
    `${method} ${path}${query ? `?${query}` : ''}`,
    ...Object.entries(headers).flatMap(([name, value]) => (value ? [`${name}: ${value}`] : [])),
  ];
  return (
    <div class="stack">
      {fields.length > 0 && (
        <>
          <h3>What it sends</h3>
          <table class="values" aria-label="Fields">
            <tbody>
              {fields.map(([name, value]) => (
                <tr>
                  <th scope="row">
                    <LongText of={name} />
                  </th>
                  <td>
                    <LongText of={value} />
                  </td>
                </tr>
              ))}
            </tbody>
          </table>
        </>
      )}
      <h3>The request{bodyEncoding === 'base64' && ', its body in base64'}</h3>
      <div class="blocks">
        <Block of={head.map((line) => line.replaceAll('\n', '\\n')).join('\n')} />
        {body && <Block of={body} />}
      </div>
    </div>
  );
}

/** Read as the gates read it, so that no number is rounded and no repeated key is lost. */
function fieldsOf({ body = '', headers = {} }: Request): [name: string, value: string][] {
  if (!/^application\/([\w.-]+\+)?json\s*(;|$)/i.test(headers['content-type'] ?? '')) return [];
  try {
    const { value } = readStrictJson(new TextEncoder().encode(body));
    const members = isJsonObject(value) ? Object.entries(value) : [];
    if (members.length > MAX_FIELDS) return [];
    return members.map(([name, member]) => [
      JSON.stringify(name).slice(1, -1),
      canonicalJson(member),
    ]);
  } catch {
    return [];
  }
}
