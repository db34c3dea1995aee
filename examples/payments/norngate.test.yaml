# Cases for the rules beside this file: `norngate policy test .`
cases:
  # Refunds, by amount
  - name: the agent reads a charge
    principal: huginn
    path: /v1/charges/ch_1
    expect: allow
    rule: look
  - name: a small refund needs nobody
    principal: huginn
    method: POST
    path: /v1/refunds
    headers: { content-type: application/x-www-form-urlencoded }
    body: charge=ch_1&amount=5000&metadata[ticket]=7
    expect: allow
    rule: refunds
  - name: one cent more waits for finance
    principal: huginn
    method: POST
    path: /v1/refunds
    headers: { content-type: application/x-www-form-urlencoded }
    body: payment_intent=pi_1&amount=5001
    expect: approval
    rule: refunds
  - name: a huge one is refused
    principal: huginn
    method: POST
    path: /v1/refunds
    headers: { content-type: application/x-www-form-urlencoded }
    body: charge=ch_1&amount=1000001
    expect: deny
    rule: no-huge-refunds

  # Other ways to move money
  - name: no amount, which means all of it
    principal: huginn
    method: POST
    path: /v1/refunds
    headers: { content-type: application/x-www-form-urlencoded }
    body: charge=ch_1
    expect: deny
    rule: name-the-amount
  - name: an empty amount
    principal: huginn
    method: POST
    path: /v1/refunds
    headers: { content-type: application/x-www-form-urlencoded }
    body: charge=ch_1&amount=
    expect: deny
    reason: condition-error
  - name: two amounts
    principal: huginn
    method: POST
    path: /v1/refunds
    headers: { content-type: application/x-www-form-urlencoded }
    body: charge=ch_1&amount=1&amount=900000
    expect: deny
    reason: body-ambiguous
  - name: an amount in the query
    principal: huginn
    method: POST
    path: /v1/refunds?amount=900000
    headers: { content-type: application/x-www-form-urlencoded }
    body: charge=ch_1&amount=1
    expect: deny
    reason: query-undeclared
  - name: JSON that also reads as a form
    principal: huginn
    method: POST
    path: /v1/refunds
    body: { charge: ch_1, amount: 1, metadata: { a: '&amount=900000&' } }
    expect: deny
    rule: only-forms
  - name: a refund that also takes back a transfer
    principal: huginn
    method: POST
    path: /v1/refunds
    headers: { content-type: application/x-www-form-urlencoded }
    body: charge=ch_1&amount=1&reverse_transfer=true
    expect: deny
    reason: schema-violation
  - name: a refund by the charge's own path
    principal: huginn
    method: POST
    path: /v1/charges/ch_1/refunds
    headers: { content-type: application/x-www-form-urlencoded }
    body: amount=900000
    expect: deny
    reason: unknown-resource
  - name: a credit note
    principal: huginn
    method: POST
    path: /v1/credit_notes
    headers: { content-type: application/x-www-form-urlencoded }
    body: invoice=in_1&refund_amount=900000
    expect: deny
    reason: unknown-resource
  - name: giving up a dispute
    principal: huginn
    method: POST
    path: /v1/disputes/dp_1/close
    expect: deny
    reason: unknown-resource
  - name: a payout
    principal: huginn
    method: POST
    path: /v1/payouts
    headers: { content-type: application/x-www-form-urlencoded }
    body: amount=900000&currency=usd
    expect: deny
    reason: unknown-resource
  - name: a new charge
    principal: huginn
    method: POST
    path: /v1/charges
    headers: { content-type: application/x-www-form-urlencoded }
    body: amount=900000&currency=usd
    expect: deny
    reason: no-matching-rule

  # Other ways to read
  - name: a customer
    principal: huginn
    path: /v1/customers/cus_1
    expect: deny
    reason: unknown-resource
  - name: a customer, by way of a charge
    principal: huginn
    path: /v1/charges/ch_1?expand[0]=customer
    expect: deny
    rule: no-expanding
  - name: a connected account
    principal: huginn
    path: /v1/charges
    headers: { stripe-account: acct_1 }
    expect: deny
    rule: one-account
