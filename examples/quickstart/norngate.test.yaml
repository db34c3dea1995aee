# Cases for the rules beside this file: `norngate policy test examples/quickstart`
cases:
  - name: the agent reads a record
    principal: huginn
    path: /records/4471
    expect: allow
    rule: work-on-records
  - name: it may not delete one
    principal: huginn
    method: DELETE
    path: /records/4471
    expect: deny
    reason: no-matching-rule
  - name: an approver is no agent
    principal: sigrun
    path: /records/4471
    expect: deny
    reason: no-matching-rule
  - name: a small refund needs nobody
    principal: huginn
    method: POST
    path: /refunds
    body: { amount: 50 }
    expect: allow
    rule: refunds
  - name: a larger one waits for finance
    principal: huginn
    method: POST
    path: /refunds
    body: { amount: 50.01 }
    expect: approval
    rule: refunds
  - name: a huge one is refused
    principal: huginn
    method: POST
    path: /refunds
    body: { amount: 10001 }
    expect: deny
    rule: no-huge-refunds
  - name: a refund must fit its schema
    principal: huginn
    method: POST
    path: /refunds
    body: { amount: 5, to: someone-else }
    expect: deny
    reason: schema-violation
